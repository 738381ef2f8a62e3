load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:selector"])

cc_unit(
    name = "candidates",
    deps = [
        ":group_column",
        "//selector/filter",
        "//storage:store",
    ],
)

cc_unit(
    name = "draw",
    deps = [":scan"],
)

cc_unit_test(
    name = "draw_test",
    deps = [
        ":draw",
        "//samples:testing",
    ],
)

cc_unit(
    name = "follow",
    deps = [
        "//base:grpc_status",
        "//storage:store",
    ],
)

cc_unit(
    name = "group_column",
    deps = ["//sources:partitioned_source"],
)

cc_unit(
    name = "make_mixture",
    deps = [
        ":making",
        ":weights",
        "//proto:selector",
        "//storage:store",
    ],
)

cc_unit(
    name = "oversample",
    deps = [":draw"],
)

cc_unit(
    name = "pending_trigger",
    deps = [":scan"],
)

cc_unit(
    name = "pipelines",
    deps = [
        ":pending_trigger",
        ":select_call",
        ":strategy_config",
        "//engine:partition_cache",
        "//storage:deletion",
    ],
)

cc_unit(
    name = "proportional",
    deps = [":scan"],
)

cc_unit(
    name = "scan",
    deps = [
        ":lookahead",
        ":sieve",
    ],
)

cc_unit(
    name = "score_calls",
    deps = [
        "//proto:selector",
        "//storage:store",
    ],
)

cc_unit(
    name = "select_call",
    deps = [
        ":draw",
        ":making",
        ":oversample",
        ":proportional",
        ":select_settings",
        "//sources:changed_order",
    ],
)

cc_unit(
    name = "select_settings",
    deps = [
        ":making",
        "//proto:selector",
    ],
)

cc_unit(
    name = "sieve",
    deps = [":candidates"],
)

cc_unit(
    name = "settings",
    deps = ["//base:text"],
)

cc_unit(
    name = "strategy",
    srcs = glob(["strategies/*.cc"]),
    deps = [
        ":draw",
        ":settings",
    ],
)

cc_unit(
    name = "strategy_config",
    deps = [":strategy"],
)

cc_unit(
    name = "making",
    deps = [
        "//base:names",
        "//storage:catalog",
    ],
)

cc_unit(
    name = "weights",
    deps = [
        "//sources:partitioned_source",
    ],
)

cc_unit(
    name = "make_packing",
    deps = [
        ":lookahead",
        ":making",
        "//proto:selector",
        "//sources:changed_order",
        "//storage:store",
    ],
)

cc_unit(
    name = "reweight",
    deps = [
        ":weights",
        "//base:names",
        "//proto:history",
        "//sources:changed_order",
        "//sources:mixture",
        "//storage:catalog",
    ],
)

cc_unit(
    name = "lookahead",
    deps = [
        "//base:thread_pool",
        "//sources:partitioned_source",
    ],
)

cc_unit_test(
    name = "lookahead_test",
    deps = [
        ":lookahead",
        "//sources:memory_source",
    ],
)
