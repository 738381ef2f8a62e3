#!/usr/bin/env bash
# Runs one node's server for a batch script, until standard input ends, and then
# removes the node's folder. It prints `ready ADDRESS` or `failed HOST`.
#
# usage: node.sh FOLDER local
#        node.sh FOLDER pool SECRETS SERVER_FLAG...
#
# In a pool, task 0 runs the primary. The other tasks read its address from
# standard input, and run replicas.
set -euo pipefail

folder=$1 kind=$2 host=$(hostname) server='' made='' address=''
shift 2

clean_up() {
  [[ -n $address ]] || echo "failed $host"
  [[ -n $made ]] || return
  if [[ $kind == local ]]; then
    croupier local stop >/dev/null || true
  elif [[ -n $server ]]; then
    # The index is about to be deleted, so there is nothing to shut down for.
    kill -KILL "$server" 2>/dev/null || true
    wait "$server" 2>/dev/null || true
  fi
  rm -rf -- "$folder"
}

start_local() {
  # A server that a rank had started again would get the ranks' signals.
  CROUPIER_LOCAL_IDLE=31536000 croupier local list >/dev/null
  address=local
}

start_pool_server() {
  local secrets=$1 primary line
  local -a flags=("${@:2}" --data "$folder/data" --listen 0.0.0.0:0
    --tls-cert "$secrets/server.pem" --tls-key "$secrets/server.key"
    --tls-client-ca "$secrets/ca.pem" --read-tokens "$secrets/read-token")
  if ((SLURM_PROCID == 0)); then
    flags+=(--write-tokens "$secrets/write-token" --replica-tokens "$secrets/replica-token")
  else
    read -r primary
    flags+=(--replica-of "$primary" --primary-token-file "$secrets/replica-token"
      --primary-tls-ca "$secrets/ca.pem" --primary-tls-server-name server
      --primary-tls-cert "$secrets/client.pem" --primary-tls-key "$secrets/client.key")
  fi

  # The kernel picks the port, and the server's first line names it.
  mkfifo "$folder/output"
  croupier-server "${flags[@]}" --parent $$ </dev/null >"$folder/output" &
  server=$!
  exec 3<"$folder/output"
  read -r -u 3 line

  # A replica is healthy once it has a copy.
  local own=$host:${line##*:} deadline=$((SECONDS + 600))
  until croupier health --server "$own" &>"$folder/health"; do
    if ((SECONDS > deadline)) || ! kill -0 "$server" 2>/dev/null; then
      cat "$folder/health" >&2
      exit 1
    fi
    sleep 0.2
  done
  address=$own
}

trap clean_up EXIT
# This fails if the folder exists, so it cannot be one that another user has made.
mkdir -m 700 -- "$folder"
made=yes
case $kind in
local) start_local ;;
pool) start_pool_server "$@" ;;
esac

# The ranks get Slurm's SIGTERM too, and may use the folder until they have ended.
trap '' TERM
echo "ready $address"
cat >/dev/null
