# Clang, with the runtimes of its sanitizers and of libFuzzer. It compiles
# against the C++ library and the system root of build.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0
  - compiler-rt22_linux-64=22.1.0
