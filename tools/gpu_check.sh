#!/usr/bin/env bash
# The GPU bundle's one command. Its arguments go to the benchmark.
set -uo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")" || exit

# Where CUDA's installer and pip put the libraries.
folders=/usr/local/cuda/lib64$(python3 -c 'import glob, nvidia
for root in nvidia.__path__: print(*(":" + f for f in glob.glob(root + "/*/lib")), sep="", end="")' \
  2>/dev/null)
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folders
TEST_TMPDIR=$(mktemp -d) || exit
export TEST_TMPDIR
trap 'rm -rf "$TEST_TMPDIR"' EXIT

failed=()
part() {
  printf '\n== %s\n' "$1"
  timeout 240 "${@:2}" || failed+=("$1")
}

demo=(bin/demo bin/croupier-server bin/croupier-train --timeout=60)
gpus=$(nvidia-smi --list-gpus 2>/dev/null | grep -c '^GPU')
# The other parts would fall back on the CPU if they could not see it.
[[ $gpus -eq 0 ]] || demo+=(--device=cuda)
part "CUDA and NCCL against the CPU" bin/gpu_test --gtest_brief=1
part "Two ranks in processes of their own" "${demo[@]}"
part "Speed" bin/train_bench --server bin/croupier-server "$@"

if [[ $gpus -eq 1 ]]; then
  printf '\n== Two ranks on one GPU through NCCL, which calls this experimental\n'
  timeout 120 "${demo[@]}" --collectives=nccl || echo "That did not work here, and is not counted."
fi

if [[ ${#failed[@]} -gt 0 ]]; then
  printf '\nFAILED: %s\n' "${failed[@]}"
  exit 1
fi
printf '\nPassed, on a machine where nvidia-smi lists %s GPUs.\n' "$gpus"
