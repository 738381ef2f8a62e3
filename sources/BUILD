load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:sources"])

cc_unit(
    name = "memory_source",
    testonly = True,
    pch = "test",
    deps = [
        ":partitioned_source",
        "//base:testing",
        "//samples:partition_builder",
        "//samples:partitioning",
        "//samples:testing",
    ],
)

cc_unit(
    name = "mixture",
    deps = [":partitioned_source"],
)

cc_unit(
    name = "order_cache",
    deps = [
        "//order:cursor",
        "//order:epoch_order",
        "//order:interleave",
    ],
)

cc_unit(
    name = "partition_table",
    deps = ["//base:fingerprint"],
)

cc_unit_test(
    name = "partition_table_test",
    deps = [":partition_table"],
)

cc_unit(
    name = "partitioned_source",
    deps = [
        ":partition_table",
        ":source",
        "//samples:excerpt",
        "//samples:partition",
    ],
)

cc_unit(
    name = "range",
    deps = [
        ":partitioned_source",
        "//samples:partitioning",
    ],
)

cc_unit(
    name = "requested_columns",
    deps = [":source"],
)

cc_unit(
    name = "source",
    deps = [
        ":source_order",
        "//proto:messages",
        "//samples:column_set",
    ],
)

cc_unit(
    name = "source_order",
    deps = [":order_cache"],
)

cc_unit(
    name = "changed_order",
    deps = [
        ":partitioned_source",
    ],
)

cc_unit(
    name = "documents",
    deps = [
        ":partitioned_source",
    ],
)

cc_unit(
    name = "grouped_source",
    deps = [
        ":partitioned_source",
    ],
)

cc_unit(
    name = "packed_source",
    deps = [
        ":documents",
        ":grouped_source",
        "//order:packs",
    ],
)
