load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:server"])

cc_unit(
    name = "converted_frames",
    deps = [
        "//samples:pieces",
        "//server/streams:frame_source",
    ],
)

cc_unit(
    name = "inform",
    deps = [
        "//proto:modyn_selector",
        "//selector:pipelines",
    ],
)

cc_unit(
    name = "services",
    srcs = [
        "selector.cc",
        "storage.cc",
    ],
    pch = "grpc",
    deps = [
        ":converted_frames",
        ":inform",
        "//proto:modyn_selector_service",
        "//proto:modyn_storage_service",
        "//selector:follow",
        "//server:backend",
        "//server/streams:get_frames",
        "//storage:deletion",
    ],
)
