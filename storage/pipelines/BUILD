load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//visibility:public"])

cc_unit(
    name = "pipeline",
    deps = [
        "//base:text",
        "//storage:partition_table",
        "//storage:records",
    ],
)
