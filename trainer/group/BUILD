load("//proto:proto.bzl", "cc_proto")
load("//tools:cc.bzl", "cc_sources", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:trainer"])

cc_unit(
    name = "collectives",
    deps = ["@conda//:abseil"],
)

cc_unit_test(
    name = "group_test",
    deps = [":group"],
)

cc_unit(
    name = "host_collectives",
    deps = [
        ":collectives",
        ":group",
        "//base:bytes",
        "//trainer:await",
    ],
)

cc_unit(
    name = "watchdog",
    deps = [":group"],
)

cc_proto(
    name = "messages",
    src = "group.proto",
)

cc_proto(
    name = "service",
    src = "group.proto",
    grpc = True,
    deps = [":messages"],
)

# The CUDA back end uses group.h without the messages that implement it.
cc_sources(
    name = "interface",
    hdrs = ["group.h"],
    deps = ["//client:launcher"],
)

cc_sources(
    name = "group",
    srcs = [
        "group.cc",
        "group_follower.cc",
        "group_leader.cc",
        "group_ranks.h",
    ],
    pch = "grpc",
    deps = [
        ":interface",
        ":service",
        "//base:grpc_status",
    ],
)
