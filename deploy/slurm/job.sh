# What local.sh and pool.sh share: the step that holds the servers, the step
# that trains, and the requeue. They set `deploy`, and then source this file.
# shellcheck shell=bash disable=SC2034,SC2154

say() {
  echo "croupier: $*" >&2
}

die() {
  say "$*"
  exit 1
}

[[ -n ${SLURM_JOB_ID-} ]] || die "submit this script with sbatch"
say "start $((${SLURM_RESTART_COUNT:-0} + 1)) of job $SLURM_JOB_ID, on $SLURM_JOB_NODELIST"

# Each node has a folder of this name on its own disk, for its server's index.
node_folder=$(mktemp -u -- "${TMPDIR:-/tmp}/croupier-$SLURM_JOB_ID-XXXXXX")
shared_folder='' nodes='' ranks='' time_is_short=''

# Runs node.sh on every node with the given arguments, until stop_nodes.
start_nodes() {
  coproc step {
    exec srun --job-name=croupier-servers --overlap --nodes="$SLURM_JOB_NUM_NODES" \
      --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --kill-on-bad-exit=0 \
      --wait=0 --export=ALL "$deploy/slurm/node.sh" "$node_folder" "$@"
  }
  nodes=$! from_nodes=${step[0]} to_nodes=${step[1]}
}

# Waits until one more node's server is ready, and sets `address` to it.
await_node() {
  local word
  while read -r -u "$from_nodes" word address; do
    # A site's task prolog may print lines of its own.
    case $word in
    ready) return ;;
    failed) die "the server on $address did not start" ;;
    esac
  done
  die "the servers did not start"
}

tell_nodes() {
  echo "$1" >&"$to_nodes"
}

# Ends the servers, and removes the job's folders.
stop_nodes() {
  if [[ -n $nodes ]]; then
    exec {to_nodes}>&-
    finish "$nodes"
    nodes=''
  fi
  [[ -z $shared_folder ]] || rm -rf -- "$shared_folder"
}

# Waits for a process through any signals, and sets `status` to how it ended.
finish() {
  while kill -0 "$1" 2>/dev/null; do
    wait "$1" || true
  done
  status=0
  wait "$1" || status=$?
}

# Runs the command once for each task, and ends the job as the command ends. A
# command that fails after the signal has not finished, so the job is requeued.
train() {
  # A job that cannot even start in its time would be requeued without end.
  [[ -z $time_is_short ]] || die "the time ran out before the training started"
  MASTER_ADDR=$(hostname)
  MASTER_PORT=$(python3 -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
  export MASTER_ADDR MASTER_PORT
  # shellcheck disable=SC2016
  srun --job-name=train --overlap --kill-on-bad-exit=1 --export=ALL bash -c \
    'RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID WORLD_SIZE=$SLURM_STEP_NUM_TASKS exec "$@"' \
    rank "$@" </dev/null &
  ranks=$!
  [[ -z $time_is_short ]] || warn_ranks
  finish "$ranks"
  local outcome=$status
  ranks=''
  stop_nodes
  if ((outcome != 0)) && [[ -n $time_is_short ]]; then
    say "the time is nearly up, so the job is requeued"
    scontrol requeue "$SLURM_JOB_ID"
  fi
  exit "$outcome"
}

# srun passes the signal on to the ranks. The servers do not get it.
warn_ranks() {
  time_is_short=yes
  [[ -z $ranks ]] || kill -USR1 "$ranks" 2>/dev/null || true
}

trap warn_ranks USR1
# Slurm sends SIGTERM to every process of a job that it requeues or cancels. This
# script stays until the ranks have saved their checkpoint, and then cleans up.
trap '[[ -n $ranks ]] || exit 143' TERM
trap stop_nodes EXIT
