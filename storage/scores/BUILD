load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//visibility:public"])

cc_unit(
    name = "score_log",
    deps = [
        "//storage/datasets:dataset",
        "//storage/rocks:database",
    ],
)

cc_unit_test(
    name = "score_log_test",
    deps = [":score_log"],
)
