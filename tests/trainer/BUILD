load("//tools:cc.bzl", "cc_stream_test", "cc_unit_test")

# ./dev test names this and gpu_test, having fetched CUDA.
cc_unit_test(
    name = "fake_gpu_test",
    tags = ["manual"],
    deps = [
        "//tests/support:feeder_check",
        "//tests/support:job",
        "//trainer:cuda_loader",
        "//trainer/cuda:fake",
    ],
)

cc_stream_test(
    name = "feeder_test",
    deps = [
        "//tests/support:feeder_check",
        "//tests/support:fixture",
        "//trainer:cpu_device",
    ],
)

cc_unit_test(
    name = "gpu_test",
    data = ["//trainer/cuda:libcroupier_cuda.so"],
    env = {"LD_LIBRARY_PATH": "trainer/cuda"},
    # Whether there is a GPU is no input that Bazel knows of.
    tags = [
        "external",
        "manual",
    ],
    visibility = ["//:__pkg__"],
    deps = [
        "//tests/support:feeder_check",
        "//tests/support:job",
        "//trainer:cuda_loader",
    ],
)

cc_unit_test(
    name = "train_test",
    deps = ["//tests/support:job"],
)
