load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//visibility:public"])

cc_unit(
    name = "run_log",
    deps = [
        "//storage:records",
        "//storage/rocks:database",
    ],
)
