#!/usr/bin/env bash
# Runs a training program on a pool of servers within the job's allocation. The
# first node has the primary, which links the files as the source "train", and
# each other node has a replica. docs/guides/slurm.md explains it.
#
# usage: sbatch [OPTION...] deploy/slurm/pool.sh ROOT FILE... [FLAG...] -- COMMAND...
#
# ROOT is the folder or the s3:// prefix that the servers may read. The files
# and the flags are those of `croupier link`.
#
#SBATCH --job-name=croupier-pool
#SBATCH --nodes=2
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# Slurm runs a copy of this script, so its path does not lead to the others.
deploy=${CROUPIER_DEPLOY:-$PWD/deploy}
# shellcheck source=deploy/slurm/job.sh
source "$deploy/slurm/job.sh"

files=()
while (($#)) && [[ $1 != -- ]]; do
  files+=("$1")
  shift
done
((${#files[@]} > 1 && $# > 1)) ||
  die "usage: sbatch [OPTION...] pool.sh ROOT FILE... [FLAG...] -- COMMAND..."
shift
root=${files[0]}

# Other users can reach the nodes' ports, so each start of the job makes its own
# authority and tokens. The nodes read them from the working folder.
shared_folder=$(mktemp -d -- "$PWD/.croupier-$SLURM_JOB_ID-XXXXXX")
secrets=$shared_folder/secrets
"$deploy/make_secrets.sh" "$secrets"
export CROUPIER_TLS_CA=$secrets/ca.pem CROUPIER_TLS_SERVER_NAME=server
export CROUPIER_TLS_CERT=$secrets/client.pem CROUPIER_TLS_KEY=$secrets/client.key
export CROUPIER_TOKEN_FILE=$secrets/read-token

start_nodes pool "$secrets" --link-root "$root" --cache "${CROUPIER_POOL_CACHE:-1GiB}"
await_node
servers=$address
croupier link train "${files[@]:1}" --server "$address" --token-file "$secrets/write-token"

# The replicas start now, so their first copy has the index.
tell_nodes "$address"
for ((node = 1; node < SLURM_JOB_NUM_NODES; node++)); do
  await_node
  servers+=,$address
done
say "the pool is $servers"

export CROUPIER_SERVER=$servers CROUPIER_POOL=1
train "$@"
