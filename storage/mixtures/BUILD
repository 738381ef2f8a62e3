load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "mixture_store",
    deps = [
        "//sources:mixture",
        "//storage:former",
        "//storage:source_store",
    ],
)
