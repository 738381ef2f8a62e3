load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//visibility:public"])

cc_unit(
    name = "dataset",
    deps = [
        "//samples:column_set",
        "//samples:partitioning",
        "//storage:partition_table",
        "//storage:records",
        "//storage/rocks:keys",
    ],
)

cc_unit(
    name = "ingest",
    deps = [
        ":key_index",
        ":label_names",
        "//samples:partition_builder",
        "//samples:pieces",
        "//storage:catalog",
    ],
)

cc_unit(
    name = "key_index",
    deps = [
        "//storage/rocks:atomic_write",
        "//storage/rocks:sorter",
    ],
)

cc_unit_test(
    name = "key_index_test",
    deps = [":key_index"],
)

cc_unit(
    name = "label_names",
    deps = ["//base:text"],
)
