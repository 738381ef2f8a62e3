# What `./dev python` runs: the libraries that the package is tested beside.
# It has none of the package's own libraries, which shows that it needs none.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - numpy=2.5.4
  - pillow=12.3.0
  - pip=26.2.1
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - python=3.12.15
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0=cpu*
  - pip:
      - accelerate==1.16.0
      - datasets==5.2.0
      - duckdb==2.0.1
      - grpcio==1.86.1
      - jax==0.12.2
      - lightning==2.6.6
      - orbax-checkpoint==0.12.13
      - pandas==3.1.2
      - protobuf==7.37.1
      - pyarrow==27.0.0
      - ray[train]==2.61.0
      - torchdata==0.11.0
      - transformers==5.27.1
      - trl==1.21.0
