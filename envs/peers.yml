# The libraries that `./dev bench` measures Croupier beside. Mosaic Streaming
# holds NumPy and datasets back. PyPI's torch would bring gigabytes of CUDA.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - matplotlib-base=3.10.8
  - numpy=2.1.3
  - pip=26.2.1
  - python=3.12.15
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0=cpu*
  - pip:
      - array-record==0.10.0
      - datasets==5.0.1
      - grain==0.2.19
      - litdata==0.2.76
      - mosaicml-streaming==0.13.0
      - polars==2.2.0
      - webdataset==1.0.2
      - zephon==0.2.0
