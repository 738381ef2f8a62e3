# docs/guides/kubernetes.md shows a whole job.

image:
  # Push the image that `./dev image` builds to your registry, and name it here.
  name: croupier-train:latest
  pullPolicy: IfNotPresent
  # The names of the Secrets that the registry needs.
  pullSecrets: []

# The release of the chart `croupier` to read from, in the same namespace.
servers: croupier
# Whether to read through its pool as well as from its primary.
pool: true
# The Secret with the keys ca.pem and read-token. By default it has the name of `servers`.
secret: ""
# Whether the servers want a certificate too. The Secret then also has client.pem and client.key.
mutualTls: false

# Each rank is a pod.
ranks: 2
# The arguments of croupier-train. The chart adds --run and --checkpoint-dir.
args: [--source=fashion, --batch-size=64, --num-epochs=5]
# An existing claim that every rank can mount. The checkpoint goes into a folder with the
# release's name. Without a claim, a job that is interrupted starts over.
checkpointClaim: ""
# How often the ranks may fail together before the job does.
retries: 3

# The ranks' user and group. With null, the cluster chooses.
user: 65532
# What each rank gets. For a GPU, add `nvidia.com/gpu: 1` to the limits.
resources:
  requests: {cpu: 250m, memory: 1Gi}
  limits: {memory: 1Gi}
nodeSelector: {}
tolerations: []
