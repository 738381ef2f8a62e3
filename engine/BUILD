load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//visibility:public"])

cc_unit(
    name = "admission",
    deps = [
        ":partition_cache",
        "//order:layout",
        "//order:shuffle",
    ],
)

cc_unit(
    name = "batch_reader",
    deps = ["//server/streams:planner"],
)

cc_unit(
    name = "excerpts",
    deps = [
        ":framer",
        ":window_usage",
        "//order:cursor",
        "//samples:excerpt",
    ],
)

cc_unit(
    name = "framer",
    deps = [
        ":gather",
        ":partition_cache",
        "//order:walker",
        "//samples:pieces",
    ],
)

cc_unit(
    name = "gather",
    deps = [
        "//order:epoch_order",
        "//samples:partition",
    ],
)

cc_unit(
    name = "locator",
    deps = [
        ":excerpts",
        ":read_ahead",
        "//sources:source_order",
    ],
)

cc_unit(
    name = "partition_cache",
    deps = [
        "//base:thread_pool",
        "//samples:partition",
        "//storage/datasets:dataset",
    ],
)

cc_unit_test(
    name = "partition_cache_test",
    deps = [":partition_cache"],
)

cc_unit(
    name = "read_ahead",
    deps = [
        ":partition_cache",
        "//order:epoch_order",
    ],
)

cc_unit(
    name = "window_usage",
    deps = [":partition_cache"],
)
