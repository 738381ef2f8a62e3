channels:
  - conda-forge
  - nodefaults
dependencies:
  - buildifier=8.5.1
  - clang-22=22.1.0 # The compiler's own headers, which clang-tidy needs.
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - mypy=1.20.0
  - python=3.12.15
  - ruff=0.16.9
  - shellcheck=0.11.0
