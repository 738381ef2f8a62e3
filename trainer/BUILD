load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//proto:proto.bzl", "cc_proto")
load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//trainer:__subpackages__"])

exports_files(["kernels.h"])

# The CUDA back end may use what follows, down to cuda_loader. It must link no
# protobuf message, or loading it would register that a second time.

cc_unit(name = "kernels")

cc_unit(
    name = "device",
    deps = [
        ":kernels",
        "//base:status",
    ],
)

cc_unit(
    name = "await",
    deps = [":device"],
)

cc_unit(
    name = "collectives",
    deps = ["@conda//:abseil"],
)

cc_library(
    name = "group_interface",
    hdrs = ["group.h"],
    deps = ["//client:launcher"],
)

cc_unit(
    name = "cuda_loader",
    linkopts = ["-ldl"],
    deps = [":device"],
)

cc_unit(
    name = "cpu_device",
    # With these the kernels' loops are vectorised.
    copts = [
        "-fopenmp-simd",
        "-fno-math-errno",
        "-fno-trapping-math",
    ],
    pch = None,
    deps = [
        ":collectives",
        ":device",
        "//base:text",
        "@conda//:openblas",
    ],
)

cc_proto(
    name = "group_messages",
    src = "group.proto",
)

cc_proto(
    name = "group_service",
    src = "group.proto",
    grpc = True,
    deps = [":group_messages"],
)

cc_proto(
    name = "records",
    src = "records.proto",
)

cc_library(
    name = "group",
    srcs = [
        "group.cc",
        "group_follower.cc",
        "group_leader.cc",
        "group_ranks.h",
    ],
    deps = [
        ":group_interface",
        ":group_service",
        "//base:grpc_status",
    ],
)

cc_unit(
    name = "host_collectives",
    deps = [
        ":await",
        ":collectives",
        ":group",
        "//base:bytes",
    ],
)

# For feeding a model of your own, with none of the rest.
cc_unit(
    name = "feeder",
    visibility = ["//visibility:public"],
    deps = [
        ":await",
        ":cuda_loader",
        "//client",
    ],
)

cc_unit(
    name = "model",
    deps = [":device"],
)

cc_unit(
    name = "optimizer",
    deps = [":kernels"],
)

cc_unit(
    name = "learner",
    deps = [
        ":collectives",
        ":feeder",
        ":group",
        ":model",
        ":optimizer",
    ],
)

cc_unit(
    name = "config",
    deps = [
        ":optimizer",
        "//base:names",
        "//client",
    ],
)

cc_unit(
    name = "checkpoint",
    deps = [
        ":records",
        "//base:fingerprint",
        "//base:text",
    ],
)

cc_unit(
    name = "report",
    deps = ["//base:text"],
)

cc_unit(
    name = "sources",
    deps = [
        ":config",
        ":group",
    ],
)

cc_unit(
    name = "watchdog",
    deps = [":group"],
)

cc_unit(
    name = "loop",
    deps = [
        ":batch_record",
        ":checkpoint",
        ":config",
        ":learner",
        ":report",
        ":watchdog",
    ],
)

cc_unit(
    name = "train",
    deps = [
        ":host_collectives",
        ":loop",
        ":sources",
    ],
)

cc_unit(
    name = "launch",
    deps = ["//client:launcher"],
)

cc_library(
    name = "trainer",
    visibility = ["//visibility:public"],
    deps = [
        ":cpu_device",
        ":launch",
        ":train",
    ],
)

cc_binary(
    name = "croupier-train",
    srcs = ["main.cc"],
    visibility = ["//:__pkg__"],
    deps = [
        ":trainer",
        "//base:version",
        "//client:flags",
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

cc_unit_test(
    name = "group_test",
    deps = [":group"],
)

cc_unit_test(
    name = "checkpoint_test",
    deps = [":checkpoint"],
)

cc_unit(
    name = "batch_record",
    deps = [
        "//client",
        "//client:launcher",
    ],
)
