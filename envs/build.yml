# The compiler and the libraries that the programs link.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cli11=2.7.2
  - gmock=1.17.0
  - gtest=1.17.0
  - gxx_linux-64=14.4.0
  - indicators=2.3
  - libabseil=20260107.1
  - libarchive=3.8.7
  - libarrow=24.0.0
  - libgrpc=1.78.1
  - libjemalloc=5.3.0
  - liblzma-devel=5.8.3
  - libparquet=24.0.0
  - libprotobuf=6.33.5
  - mold=2.40.4
  - nlohmann_json=3.12.0
  - openblas=0.3.34=pthreads*
  - openssl=3.6.5
  - prometheus-cpp=1.3.0
  - rocksdb=11.8.1
  - simdjson=4.6.4
  - sysroot_linux-64=2.28
  - xxhash=0.8.3
  - zlib=1.3.2
