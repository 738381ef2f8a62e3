load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:engine"])

cc_unit(
    name = "admission",
    deps = [":partition_cache"],
)

cc_unit(
    name = "batch_reader",
    deps = [
        ":bucket_members",
        ":locator",
    ],
)

cc_unit_test(
    name = "batch_reader_test",
    deps = [
        ":testing",
        "//sources:memory_source",
    ],
)

cc_unit(
    name = "excerpts",
    deps = [
        ":share",
        ":window_usage",
        "//samples:excerpt",
    ],
)

cc_unit(
    name = "framer",
    deps = [
        ":gather",
        ":partition_cache",
    ],
)

cc_unit(
    name = "gather",
    deps = [
        ":scattered_copy",
        ":sink",
        "//order:epoch_order",
    ],
)

cc_unit(
    name = "locator",
    deps = [
        ":excerpts",
        ":framer",
        ":read_ahead",
        ":stream_plan",
        "//order:walker",
    ],
)

cc_unit(
    name = "partition_cache",
    deps = [
        ":load_meter",
        "//base:thread_pool",
        "//sources:partitioned_source",
    ],
)

cc_unit_test(
    name = "partition_cache_test",
    deps = [
        ":partition_cache",
        "//sources:memory_source",
    ],
)

cc_unit(
    name = "read_ahead",
    deps = [
        ":partition_cache",
        ":share",
    ],
)

cc_unit(
    name = "sample_reader",
    deps = [":framer"],
)

cc_unit(
    name = "sink",
    deps = [
        "//base:helpers",
        "//samples:partition",
    ],
)

cc_unit(
    name = "stream_plan",
    deps = [
        ":admission",
        ":share",
        "//order:deal",
        "//sources:changed_order",
    ],
)

cc_unit(
    name = "testing",
    testonly = True,
    pch = "test",
    deps = [
        ":batch_reader",
        "//base:testing",
        "//samples:testing",
        "//sources:mixture",
    ],
)

cc_unit(
    name = "window_usage",
    deps = [
        ":partition_cache",
        "//sources:order_cache",
    ],
)

cc_unit(
    name = "scattered_copy",
    deps = ["//order:epoch_order"],
)

cc_unit_test(
    name = "scattered_copy_test",
    deps = [":scattered_copy"],
)

cc_unit(
    name = "bucket_members",
    deps = [
        ":framer",
    ],
)

cc_unit(
    name = "load_meter",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "share",
    deps = ["//order:split_mix"],
)
