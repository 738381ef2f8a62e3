load("//tools:cc.bzl", "cc_unit_test")

cc_unit_test(
    name = "cases_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "client_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "growth_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "memory_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "properties_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "history_test",
    deps = ["//tests/support:fixture"],
)
