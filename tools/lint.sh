#!/usr/bin/env bash
# Runs the linters on every file that git knows or would add. Use ./dev lint.
set -uo pipefail

# each PATTERN... -- COMMAND...: runs the command on the matching files.
status=0
each() {
  local -a patterns=()
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  shift
  echo "lint: $*" >&2
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
    xargs -0 "$@" || status=1
}

cpp=('*.cc' '*.cu' '*.h' '*.proto')
bazel=('*BUILD' '*.bzl' '*WORKSPACE')

if [[ ${1-} == --fix ]]; then
  each "${cpp[@]}" -- clang-format -i
  each "${bazel[@]}" -- buildifier -lint=fix
  each '*.py' '*.pyi' -- ruff check --fix --quiet
  each '*.py' '*.pyi' -- ruff format --quiet
fi

each "${cpp[@]}" -- clang-format --dry-run --Werror
each "${bazel[@]}" -- buildifier -mode=check -lint=warn
each '*.sh' dev .ci/run -- shellcheck
each '*.py' '*.pyi' -- ruff check --quiet
each '*.py' '*.pyi' -- ruff format --check --quiet
each '*.py' '*.pyi' ':!tests' -- mypy
left_out=''
[[ ${1-} == --slow ]] || left_out=$(sed '/^#/d; s/^/-/' tools/slow_checks.txt | paste -sd,)
each '*.cc' -- --max-procs="$(nproc)" --replace \
  clang-tidy --quiet -p .dev --checks="$left_out" "$EXECUTION_ROOT/{}"
exit "$status"
