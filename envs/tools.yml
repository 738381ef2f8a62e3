# Apart from build.yml because Bazel's package pins its own gRPC and Protobuf.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bazel=7.7.1
  - grpcurl=1.9.3
  - pytest=9.1.1
  - python=3.12.15
