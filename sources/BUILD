load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//visibility:public"])

cc_unit(
    name = "order_cache",
    deps = [
        "//order:cursor",
        "//order:epoch_order",
        "//order:interleave",
        "//storage/datasets:dataset",
    ],
)

cc_unit(
    name = "source_order",
    deps = [":order_cache"],
)
