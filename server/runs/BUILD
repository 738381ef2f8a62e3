load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:server"])

cc_unit(
    name = "explain",
    deps = ["//server/streams:planner"],
)

cc_unit(
    name = "history_service",
    pch = "grpc",
    deps = [
        ":explain",
        "//proto:history_service",
        "//server:backend",
    ],
)

cc_unit(
    name = "rank_progress",
    deps = [
        ":slowest",
        ":time_window",
        "//order:deal",
        "//proto:messages",
    ],
)

cc_unit_test(
    name = "rank_progress_test",
    deps = [":rank_progress"],
)

cc_unit(
    name = "run_history",
    deps = [
        ":legs",
        "//order:request",
        "//proto:history",
        "//storage:store",
    ],
)

cc_unit(
    name = "legs",
    deps = [
        "//order:request",
        "//storage:store",
    ],
)

cc_unit_test(
    name = "run_history_test",
    deps = [":run_history"],
)

cc_unit(
    name = "change_agreement",
    deps = [
        "//order:cursor",
        "//proto:history",
    ],
)

cc_unit_test(
    name = "change_agreement_test",
    deps = [
        ":change_agreement",
    ],
)

cc_unit(
    name = "rank_metrics",
    deps = [
        "//proto:messages",
        "//proto:run_id",
        "//server:metrics",
    ],
)

cc_unit_test(
    name = "rank_metrics_test",
    deps = [":rank_metrics"],
)

cc_unit(name = "slowest")

cc_unit_test(
    name = "slowest_test",
    deps = [":slowest"],
)

cc_unit(
    name = "time_window",
    deps = ["//proto:messages"],
)

cc_unit_test(
    name = "time_window_test",
    deps = [":time_window"],
)
