# On top of deploy/compose.yaml. Each rank writes what it trains on to a pipe in
# $WORK, so a test decides how far the job gets.

x-rank: &rank
  command: >
    --source d --run job --seed 5 --batch-size ${BATCH_SIZE:-48} --num-epochs 1 --model linear
    --device cpu --retry-timeout 14 --record /work/rank{rank}
    --checkpoint-dir /data/${JOB:-job} --checkpoint-every-n-steps 20
  volumes: ["${WORK}:/work"]
  environment:
    # Where this is empty, a rank checks the certificate against the address.
    CROUPIER_TLS_SERVER_NAME: ${TLS_SERVER_NAME:-}

x-named: &named
  restart: "no"
  networks: {default: {aliases: [either]}}

services:
  server:
    <<: *named
    volumes: ["${WORK}:/work:ro"]
  replica: *named
  pool: {restart: "no"}
  rank0: *rank
  rank1: *rank
  rank2:
    <<: *rank
    image: croupier-train
    secrets: [ca.pem, read-token]
    environment:
      CROUPIER_SERVER: server:7451
      CROUPIER_TLS_CA: /run/secrets/ca.pem
      CROUPIER_TOKEN_FILE: /run/secrets/read-token
      MASTER_ADDR: rank0
      WORLD_SIZE: 3
      RANK: 2
