# The headers for the wheel's second module, and a Python to try it with. From
# 3.12 on, one module serves every version. NumPy is here for its headers, and
# what is built with them runs with older and newer releases too.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - numpy=2.1.3
  - python=3.11.17
