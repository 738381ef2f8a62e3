# A real proxy, for the tests of jobs that run behind one.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nginx=1.31.1
