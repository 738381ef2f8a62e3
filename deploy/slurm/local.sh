#!/usr/bin/env bash
# Runs a training program that reads croupier.Files through each node's own
# server `local`. docs/guides/slurm.md explains it.
#
# usage: sbatch [OPTION...] deploy/slurm/local.sh COMMAND...
#
#SBATCH --job-name=croupier-local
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

(($#)) || die "usage: sbatch [OPTION...] local.sh COMMAND..."

# A server that two jobs shared would end with the job that had started it.
export CROUPIER_HOME=$node_folder
start_nodes local
for ((node = 0; node < SLURM_JOB_NUM_NODES; node++)); do
  await_node
done

train "$@"
