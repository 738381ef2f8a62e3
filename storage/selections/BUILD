load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "prefix_selection",
    deps = [":selection"],
)

cc_unit(
    name = "row_list",
    deps = [
        "//base:bytes",
        "@conda//:abseil",
    ],
)

cc_unit_test(
    name = "row_list_test",
    deps = [":row_list"],
)

cc_unit(
    name = "row_selection",
    deps = [
        ":row_list",
        ":selection",
        "//samples:excerpt",
        "//storage/rocks:database",
    ],
)

cc_unit(
    name = "selection",
    deps = [
        "//sources:partitioned_source",
        "//storage:former",
        "//storage:records",
    ],
)

cc_unit(
    name = "selection_store",
    deps = [
        ":selection_writer",
        "//storage:garbage",
        "//storage:source_store",
    ],
)

cc_unit(
    name = "selection_writer",
    deps = [
        ":prefix_selection",
        ":row_selection",
        "//storage/pipelines:pipeline_store",
        "//storage/rocks:atomic_write",
    ],
)
