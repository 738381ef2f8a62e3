load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "annotation",
    deps = [
        ":overlay",
        "//sources:partitioned_source",
        "//storage:records",
        "//storage/rocks:database",
    ],
)

cc_unit(
    name = "annotation_store",
    deps = [
        ":block_writer",
        "//storage:garbage",
        "//storage:source_store",
        "//storage/rocks:table",
    ],
)

cc_unit(
    name = "block_writer",
    deps = [
        ":annotation",
        "//samples:partitioning",
        "//storage/rocks:atomic_write",
    ],
)

cc_unit(
    name = "overlay",
    deps = ["//samples:partition"],
)

cc_unit(
    name = "row_spool",
    deps = ["//storage/rocks:sorter"],
)

cc_unit_test(
    name = "row_spool_test",
    deps = [":row_spool"],
)
