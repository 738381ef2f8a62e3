# About 800 MB, so it is fetched only to build the CUDA back end.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-cudart-dev=13.0.96
  - cuda-nvcc-impl=13.0.88
  - cuda-version=13.0
  - libcublas-dev=13.1.0.3
  - nccl=2.29.3.1
