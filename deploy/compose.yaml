# A server on a volume, and two ranks that train on Fashion-MNIST over TLS.
# `./dev compose up` builds the images, makes the secrets, fetches the data and
# runs it. docs/guides/deploy.md has the rest.

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *confined
  image: croupier-server
  restart: unless-stopped
  secrets: [ca.pem, server.pem, server.key, read-token, write-token, replica-token]
  # For the health check, and for `exec server croupier ...`.
  environment:
    CROUPIER_TLS_CA: /run/secrets/ca.pem
    CROUPIER_TOKEN_FILE: /run/secrets/write-token

x-ingest: &ingest
  <<: *confined
  image: croupier
  healthcheck: {disable: true}
  depends_on: {server: {condition: service_healthy}}
  volumes: ["${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}:/input:ro"]
  secrets: [ca.pem, write-token]
  environment:
    CROUPIER_SERVER: server:7451
    CROUPIER_TLS_CA: /run/secrets/ca.pem
    CROUPIER_TOKEN_FILE: /run/secrets/write-token

x-rank-environment: &rank-environment
  CROUPIER_SERVER: ${SERVERS:-server:7451}
  CROUPIER_POOL: ${POOL:-0}
  # All the servers show one certificate.
  CROUPIER_TLS_SERVER_NAME: server
  CROUPIER_TLS_CA: /run/secrets/ca.pem
  CROUPIER_TOKEN_FILE: /run/secrets/read-token
  MASTER_ADDR: rank0
  WORLD_SIZE: ${RANKS:-2}
  LOCAL_RANK: 0
  LOCAL_WORLD_SIZE: 1

x-rank: &rank
  <<: *confined
  image: croupier-train
  depends_on:
    ingest-train: {condition: service_completed_successfully}
    ingest-test: {condition: service_completed_successfully}
  secrets: [ca.pem, read-token]
  command: >
    --source fashion --validation-source fashion-test --run demo
    --batch-size 64 --num-epochs 5 --checkpoint-dir /data

services:
  server:
    <<: *server
    command: >
      --data /data --backup-dir /backups --listen 0.0.0.0:7451 --metrics 0.0.0.0:9451
      --tls-cert /run/secrets/server.pem --tls-key /run/secrets/server.key
      --read-tokens /run/secrets/read-token --write-tokens /run/secrets/write-token
      --replica-tokens /run/secrets/replica-token
    volumes: ["data:/data", "backups:/backups"]
    ports: ["127.0.0.1:${PORT:-7451}:7451", "127.0.0.1:${METRICS_PORT:-9451}:9451"]

  # The request ids make a second `up` add nothing.
  ingest-train:
    <<: *ingest
    command: >
      ingest fashion /input/train-images-idx3-ubyte.gz
      --labels-file /input/train-labels-idx1-ubyte.gz --request-id compose

  ingest-test:
    <<: *ingest
    command: >
      ingest fashion-test /input/t10k-images-idx3-ubyte.gz
      --labels-file /input/t10k-labels-idx1-ubyte.gz --request-id compose

  rank0:
    <<: *rank
    environment: {<<: *rank-environment, RANK: 0}
    volumes: ["checkpoints:/data"]

  rank1:
    <<: *rank
    environment: {<<: *rank-environment, RANK: 1}

  # These replicas keep up with the server, each on a volume of its own. The
  # name `pool` stands for all of them.
  pool:
    <<: *server
    profiles: [pool]
    deploy:
      replicas: ${POOL_SIZE:-3}
    command: >
      --data /data --listen 0.0.0.0:7451 --metrics 0.0.0.0:9451
      --tls-cert /run/secrets/server.pem --tls-key /run/secrets/server.key
      --read-tokens /run/secrets/read-token --write-tokens /run/secrets/write-token
      --replica-of server:7451 --primary-tls-ca /run/secrets/ca.pem
      --primary-token-file /run/secrets/replica-token
    volumes: [/data]

  restore:
    <<: *confined
    image: croupier-server
    profiles: [replica]
    healthcheck: {disable: true}
    command: restore --backup-dir /backups --data /data --replace
    volumes: ["replica:/data", "backups:/backups:ro"]

  # This replica serves the backup that `restore` has brought back.
  replica:
    <<: *server
    profiles: [replica]
    secrets: [ca.pem, server.pem, server.key, read-token, write-token]
    command: >
      --data /data --read-only --listen 0.0.0.0:7451 --metrics 0.0.0.0:9451
      --tls-cert /run/secrets/server.pem --tls-key /run/secrets/server.key
      --read-tokens /run/secrets/read-token --write-tokens /run/secrets/write-token
    volumes: ["replica:/data:ro"]

volumes:
  data:
  backups:
  replica:
  checkpoints:

secrets:
  ca.pem: {file: "${SECRETS:-./secrets}/ca.pem"}
  server.pem: {file: "${SECRETS:-./secrets}/server.pem"}
  server.key: {file: "${SECRETS:-./secrets}/server.key"}
  read-token: {file: "${SECRETS:-./secrets}/read-token"}
  write-token: {file: "${SECRETS:-./secrets}/write-token"}
  replica-token: {file: "${SECRETS:-./secrets}/replica-token"}
