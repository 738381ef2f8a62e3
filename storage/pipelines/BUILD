load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "pipeline",
    deps = [
        "//base:text",
        "//sources:partition_table",
        "//storage:records",
    ],
)

cc_unit(
    name = "pipeline_store",
    deps = [
        "//storage:catalog",
        "//storage/rocks:table",
    ],
)
