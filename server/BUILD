load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//server:__subpackages__"])

cc_unit(
    name = "gather",
    deps = [
        "//order:epoch_order",
        "//storage:partition",
    ],
)

cc_unit(
    name = "framer",
    deps = [
        ":gather",
        "//order:walker",
        "//samples:pieces",
        "//storage:partition_cache",
    ],
)

cc_unit(
    name = "view",
    deps = [
        "//proto:messages",
        "//storage:partition_cache",
    ],
)

cc_unit(
    name = "admission",
    deps = [
        "//order:layout",
        "//order:shuffle",
        "//storage:partition_cache",
    ],
)

cc_unit(
    name = "planner",
    deps = [
        ":admission",
        ":framer",
        ":view",
        "//order:request",
        "//server/history:legs",
        "//server/mix:mixer",
        "//server/select:follow",
        "//storage:store",
    ],
)

cc_unit(
    name = "read_ahead",
    deps = [
        "//order:epoch_order",
        "//storage:partition_cache",
    ],
)

cc_unit(
    name = "epoch_frames",
    visibility = ["//stress:__pkg__"],
    deps = [
        ":excerpts",
        ":planner",
        ":read_ahead",
    ],
)

cc_unit(
    name = "lookup_frames",
    visibility = [
        "//server/modyn:__pkg__",
        "//stress:__pkg__",
    ],
    deps = [
        ":framer",
        ":view",
        "//storage:store",
    ],
)

cc_unit(name = "quota")

cc_unit(
    name = "frame_writer",
    deps = [
        ":call_end",
        ":framer",
        ":quota",
    ],
)

cc_unit(
    name = "append_call",
    visibility = ["//stress:__pkg__"],
    deps = [
        "//proto:messages",
        "//storage:store",
    ],
)

cc_unit(
    name = "append_reactor",
    deps = [
        ":append_call",
        ":call_end",
        ":quota",
        "//base:thread_pool",
    ],
)

cc_unit(
    name = "admin",
    deps = [
        ":describe",
        ":rank_board",
        "//proto:messages",
        "//server/select:draw",
        "//storage:backup",
        "//storage:partition_cache",
        "//storage:store",
    ],
)

cc_unit(
    name = "service",
    deps = [
        ":admin",
        ":append_reactor",
        ":epoch_frames",
        ":frame_writer",
        ":lookup_frames",
        ":options",
        ":selector_service",
        "//proto:service",
        "//server/history:history_service",
        "//server/modyn:services",
    ],
)

cc_unit(
    name = "listen_address",
    deps = [
        "//base:bytes",
        "//base:text",
    ],
)

cc_unit(
    name = "server",
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":access",
        ":listen_address",
        ":service",
        "//proto:health",
        "@conda//:grpc_reflection",
    ],
)

cc_binary(
    name = "croupier-server",
    srcs = ["main.cc"],
    malloc = "@conda//:jemalloc",
    visibility = [
        "//:__pkg__",
        "//stress:__pkg__",
        "//tests:__pkg__",
    ],
    deps = [
        ":server",
        "//base:flags",
        "//base:version",
        "//storage:backup",
    ],
)

cc_unit_test(
    name = "listen_address_test",
    deps = [":listen_address"],
)

cc_unit(
    name = "demand",
    deps = ["//storage:partition_cache"],
)

cc_unit(
    name = "excerpts",
    deps = [
        ":demand",
        ":framer",
        "//order:cursor",
        "//storage:excerpt",
    ],
)

cc_unit(
    name = "rank_board",
    visibility = ["//stress:__pkg__"],
    deps = [
        "//base:text",
        "//order:deal",
        "//proto:messages",
    ],
)

cc_unit(
    name = "metrics",
    deps = [
        "//base:status",
        "@conda//:prometheus",
    ],
)

cc_unit(
    name = "call_end",
    deps = [
        ":metrics",
        "//base:grpc_status",
    ],
)

cc_unit(
    name = "options",
    deps = [
        "//base:limits",
        "//storage:open_options",
    ],
)

cc_unit(
    name = "access",
    deps = [
        ":listen_address",
        ":metrics",
        ":options",
        "//base:grpc_status",
        "//base:secrets",
    ],
)

cc_unit_test(
    name = "rank_board_test",
    deps = [":rank_board"],
)

cc_unit(
    name = "describe",
    deps = [
        "//proto:messages",
        "//storage:store",
    ],
)

cc_unit(
    name = "backend",
    deps = [
        ":frame_writer",
        ":options",
        "//server/select:pipelines",
    ],
)

cc_unit(
    name = "selector_service",
    deps = [
        ":backend",
        ":describe",
        "//proto:selector_service",
        "//server/mix:make_mixture",
        "//server/select:follow",
        "//server/select:score_calls",
    ],
)

cc_unit(
    name = "orders",
    deps = [
        "//order:cursor",
        "//order:epoch_order",
        "//order:interleave",
        "//storage:partition_cache",
    ],
)
