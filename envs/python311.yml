# The headers for the wheel's second module, and a Python to try it with. From
# 3.12 on, one module serves every version.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
