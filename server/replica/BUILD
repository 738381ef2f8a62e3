load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:server"])

cc_unit(
    name = "follower",
    deps = [
        ":remote_primary",
        "//storage/replica:copy",
    ],
)

cc_unit(
    name = "remote_primary",
    pch = "grpc",
    deps = [
        "//client/connection",
        "//server:options",
        "//storage/replica:downloads",
    ],
)

cc_unit(
    name = "replica_service",
    pch = "grpc",
    deps = [
        "//proto:replica_service",
        "//server:backend",
        "//storage/replica:original",
    ],
)
