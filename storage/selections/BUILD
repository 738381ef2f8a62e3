load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//visibility:public"])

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
    name = "selection",
    deps = [
        ":row_list",
        "//samples:excerpt",
        "//storage/datasets:dataset",
        "//storage/datasets:key_index",
    ],
)

cc_unit(
    name = "selection_writer",
    deps = ["//storage:store"],
)
