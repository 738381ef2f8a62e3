# A Kubernetes of one node, Helm and promtool, for `./dev test --slow`.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cni-plugins=1.3.0
  - coredns=1.8.4
  - etcd=3.4.16
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kubernetes-node=1.34.3
  - kubernetes-server=1.34.3
  - prometheus=2.34.0
