# docs/guides/kubernetes.md shows a whole set-up. A size is a whole number of Mi, Gi or Ti.

image:
  # Push the image that `./dev image` builds to your registry, and name it here.
  name: croupier-server:latest
  pullPolicy: IfNotPresent
  # The names of the Secrets that the registry needs.
  pullSecrets: []

# The Secret with the keys ca.pem, server.pem, server.key, read-token, write-token and
# replica-token. By default it has the release's name.
secret: ""
# Whether clients need a certificate too. The Secret then also has client.pem and client.key.
mutualTls: false

# An existing account for the servers, such as one that grants access to S3.
serviceAccountName: ""
# The servers' user and group, which is also the group that owns their volumes. With null, the
# cluster chooses.
user: 65532

primary:
  # The server's --cache.
  cache: 1Gi
  # The server's --shared-memory. Only a reader in the server's own pod can use it.
  sharedMemory: 0Mi
  # The pod's request and limit. By default it is the sum of the cache and a quarter more, the
  # shared memory, the budget for decoding linked files and 512Mi. A smaller value is refused.
  memory: ""
  # The pod's request. There is no limit.
  cpu: 250m
  storage:
    size: 100Gi
    # By default it is the cluster's default class.
    className: ""
    # A claim to use in place of the one that the chart makes.
    existingClaim: ""
  # An existing claim for `croupier backup`.
  backupClaim: ""
  # Further arguments of croupier-server, and further variables by name.
  args: []
  env: {}
  nodeSelector: {}
  tolerations: []

# The settings that the pool shares with the primary mean the same here.
pool:
  replicas: 3
  cache: 1Gi
  sharedMemory: 0Mi
  memory: ""
  cpu: 250m
  # Each replica holds all that was ingested, and only the index of what was linked.
  storage:
    size: 100Gi
    className: ""
    # Whether each replica has a claim. Without one, a new pod copies the primary's data again.
    persistent: false
  args: []
  env: {}
  nodeSelector: {}
  tolerations: []

# The places whose files may be linked. Every server gets the same ones.
links:
  # Existing claims, each as {claim: NAME, path: /FOLDER}. They are mounted read-only.
  volumes: []
  s3:
    # Each is s3://BUCKET or s3://BUCKET/PREFIX.
    roots: []
    endpoint: ""
    region: ""
    # A Secret whose keys become variables, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
    secret: ""
    # Whether the servers may ask the node's metadata service for credentials.
    instanceMetadata: false

metrics:
  # Whether the pods have the prometheus.io annotations.
  annotations: true
  # Whether the metrics of ranks hold the names of runs and sources. A scrape needs no token.
  names: false
  # These two need the Prometheus Operator. Turn the rules on in only one release of a cluster.
  podMonitor: false
  rules: false
  # A ConfigMap with the label grafana_dashboard, which holds the dashboard.
  dashboard: false
  # Further labels for those three objects, by which Prometheus or Grafana selects them.
  labels: {}
