load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "bucketed_source",
    deps = [
        "//samples:excerpt",
        "//sources:grouped_source",
        "//storage/rocks:database",
    ],
)

cc_unit(
    name = "packing_store",
    deps = [
        ":bucketed_source",
        "//order:buckets",
        "//sources:packed_source",
        "//storage:former",
        "//storage:garbage",
        "//storage:records",
        "//storage:source_store",
        "//storage/rocks:atomic_write",
        "//storage/rocks:table",
    ],
)
