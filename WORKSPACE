workspace(name = "croupier")

load("//third_party:conda.bzl", "conda_repository")
load("//third_party:cuda.bzl", "cuda_repository")
load("//third_party:python.bzl", "python_repository")

local_repository(
    name = "rules_cc",
    path = "third_party/rules_cc",
)

conda_repository(
    name = "conda",
    build_file = "//third_party:conda.BUILD",
)

python_repository(
    name = "python",
    build_file = "//third_party:python.BUILD",
)

cuda_repository(
    name = "cuda",
    build_file = "//third_party:cuda.BUILD",
)
