# All of it is manual, so that nothing else waits for CUDA to be fetched.

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

genrule(
    name = "compile_kernels",
    srcs = [
        "launch_kernel.cu",
        "launch_kernel.h",
        "//trainer:kernels.h",
    ],
    outs = ["launch_kernel.pic.o"],
    # The PTX lets the driver compile for later GPUs.
    cmd = """$(location @cuda//:nvcc) -std=c++20 -O3 -I. -Xcompiler -fPIC --Werror all-warnings \
        -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 \
        -gencode arch=compute_90,code=[sm_90,compute_90] \
        -c $(location launch_kernel.cu) -o $@""",
    tags = ["manual"],
    tools = ["@cuda//:nvcc"],
)

cc_library(
    name = "device",
    srcs = [
        "cuda_device.cc",
        "nccl_collectives.cc",
        "nccl_collectives.h",
    ],
    hdrs = ["launch_kernel.h"],
    tags = ["manual"],
    deps = [
        "//trainer:await",
        "//trainer:cuda_loader",
        "//trainer/group:collectives",
        "//trainer/group:interface",
        "@cuda//:headers",
    ],
    alwayslink = True,
)

cc_binary(
    name = "libcroupier_cuda.so",
    srcs = ["launch_kernel.pic.o"],
    linkopts = ["-Wl,--no-undefined"],
    linkshared = True,
    tags = ["manual"],
    visibility = ["//visibility:public"],
    deps = [
        ":device",
        "@cuda//:libraries",
    ],
)

cc_library(
    name = "fake",
    testonly = True,
    srcs = [
        "fake_cuda.cc",
        "fake_nccl.cc",
    ],
    hdrs = ["fake.h"],
    tags = ["manual"],
    visibility = ["//tests/trainer:__pkg__"],
    deps = [
        ":device",
        "@conda//:openblas",
    ],
    alwayslink = True,
)
