load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:selector"])

cc_unit(
    name = "annotate_call",
    deps = [
        ":checks",
        "//proto:curator",
        "//selector:making",
        "//storage:store",
        "//storage/annotations:row_spool",
    ],
)

cc_unit(
    name = "checks",
    deps = [
        "//selector:making",
        "//storage/annotations:annotation",
    ],
)
