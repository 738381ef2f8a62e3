load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "run_log",
    deps = [
        "//storage:records",
        "//storage/rocks:database",
    ],
)
