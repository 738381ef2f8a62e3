load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:samples"])

cc_unit(
    name = "block",
    deps = [
        ":buffer_pool",
        ":pieces",
    ],
)

cc_unit(
    name = "buffer_pool",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "column_set",
    deps = [
        ":schema",
        "//base:fingerprint",
    ],
)

cc_unit(
    name = "excerpt",
    deps = [":partition"],
)

cc_unit(
    name = "partition",
    deps = [
        ":column_set",
        ":watch",
    ],
)

cc_unit(
    name = "partition_builder",
    deps = [":partition"],
)

cc_unit_test(
    name = "partition_test",
    deps = [":partition"],
)

cc_unit(
    name = "partitioning",
    deps = [
        ":schema",
        "//base:fingerprint",
    ],
)

cc_unit(
    name = "pieces",
    deps = [
        ":schema",
        "//base:bytes",
    ],
)

cc_unit_test(
    name = "pieces_test",
    deps = [
        ":pieces",
        ":testing",
    ],
)

cc_unit(
    name = "sample_set",
    deps = [":block"],
)

cc_unit(
    name = "schema",
    deps = [
        "//base:text",
        "//proto:samples",
    ],
)

cc_unit_test(
    name = "schema_test",
    deps = [
        ":partitioning",
        ":testing",
    ],
)

cc_unit(
    name = "testing",
    testonly = True,
    deps = [":schema"],
)

cc_unit(
    name = "shared_samples",
    deps = [
        ":block",
        "//proto:messages",
    ],
)

cc_unit(
    name = "watch",
    deps = ["//base:status"],
)

cc_unit(
    name = "shares",
    deps = [":block"],
)
