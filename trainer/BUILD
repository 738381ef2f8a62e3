# The CUDA back end may link no protobuf message, or loading it would register
# that a second time. So await, cuda_loader, device and kernels use none.

load("//tools:cc.bzl", "cc_program", "cc_sources", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:trainer"])

cc_unit(
    name = "await",
    deps = [
        ":device",
        "//base:status",
    ],
)

cc_unit(
    name = "config",
    deps = [
        ":optimizer",
        "//base:names",
        "//client:options",
    ],
)

cc_unit(
    name = "cpu_device",
    # With these the loops of the kernels are vectorised, where they can be.
    copts = [
        "-fopenmp-simd",
        "-fno-math-errno",
        "-fno-trapping-math",
        "-Wno-pass-failed",
    ],
    pch = None,
    deps = [
        ":device",
        "//base:text",
        "//trainer/group:collectives",
        "@conda//:openblas",
    ],
)

cc_program(
    name = "croupier-train",
    srcs = ["main.cc"],
    visibility = ["//:__pkg__"],
    deps = [
        ":cpu_device",
        ":cuda_loader",
        ":launch",
        ":train",
        "//base:version",
        "//client:flags",
    ],
)

cc_unit(
    name = "cuda_loader",
    linkopts = ["-ldl"],
    deps = [
        ":device",
        "//base:status",
    ],
)

cc_unit(
    name = "device",
    deps = [
        ":kernels",
        "@conda//:abseil",
    ],
)

# For feeding a model of your own, with none of the rest.
cc_unit(
    name = "feeder",
    visibility = ["//visibility:public"],
    deps = [
        ":await",
        ":registered_slots",
        "//client:loop_timer",
        "//client:reader",
    ],
)

cc_unit(name = "kernels")

cc_unit(
    name = "launch",
    deps = ["//client:launcher"],
)

cc_unit(
    name = "model",
    deps = [
        ":device",
        "//base:status",
    ],
)

cc_unit_test(
    name = "model_test",
    deps = [
        ":cpu_device",
        ":model",
        ":optimizer",
    ],
)

cc_unit(
    name = "optimizer",
    deps = [":kernels"],
)

cc_unit(
    name = "train",
    deps = [
        "//trainer/group:host_collectives",
        "//trainer/loop",
        "//trainer/loop:sources",
    ],
)

cc_sources(
    name = "trainer",
    visibility = ["//visibility:public"],
    deps = [
        ":cpu_device",
        ":launch",
        ":train",
    ],
)

exports_files(["kernels.h"])

cc_unit(
    name = "registered_slots",
    deps = [
        ":device",
        "//samples:block",
    ],
)
