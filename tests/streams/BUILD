load("//tools:cc.bzl", "cc_stream_test", "cc_unit_test")

cc_stream_test(
    name = "cases_test",
    deps = ["//tests/support:fixture"],
)

cc_stream_test(
    name = "client_test",
    deps = ["//tests/support:fixture"],
)

cc_stream_test(
    name = "growth_test",
    deps = ["//tests/support:fixture"],
)

cc_stream_test(
    name = "memory_test",
    deps = ["//tests/support:fixture"],
)

cc_stream_test(
    name = "properties_test",
    deps = ["//tests/support:fixture"],
)

cc_stream_test(
    name = "history_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "shared_memory_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "handover_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "pool_test",
    deps = [
        "//client/connection:addresses",
        "//tests/support:fixture",
    ],
)
