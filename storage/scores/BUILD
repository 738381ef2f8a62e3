load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "score_log",
    deps = [
        "//sources:partitioned_source",
        "//storage/rocks:database",
    ],
)

cc_unit_test(
    name = "score_log_test",
    deps = [
        ":score_log",
        "//sources:range",
    ],
)
