# Apart from build.yml because Bazel's package pins its own gRPC and Protobuf.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bazel=7.7.1
  - grpcurl=1.9.3
  - nanobind=2.12.0
  - patchelf=0.19.2
  - pyproject-metadata=0.12.1
  - python=3.12.15
  - wheel=0.48.0
