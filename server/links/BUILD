load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:server"])

cc_unit(
    name = "link_call",
    deps = [
        "//formats/link:linker",
        "//storage:deletion",
        "//storage/datasets:link_writer",
    ],
)

cc_unit(
    name = "link_service",
    pch = "grpc",
    deps = [
        ":link_call",
        "//proto:link_service",
        "//server:backend",
    ],
)
