load("//tools:cc.bzl", "cc_program", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:server"])

cc_unit(
    name = "access",
    pch = "grpc",
    deps = [
        ":listen_address",
        ":metrics",
        ":tls_credentials",
        "//base:grpc_status",
    ],
)

cc_unit(
    name = "server_secrets",
    deps = [
        ":options",
        "//base:reloaded",
        "//base:secrets",
    ],
)

cc_unit(
    name = "tls_credentials",
    pch = "grpc",
    deps = [
        ":server_secrets",
        "@conda//:grpc",
    ],
)

cc_unit(
    name = "admin",
    deps = [
        "//engine:partition_cache",
        "//selector:draw",
        "//server/runs:rank_progress",
        "//storage:backup",
        "//storage:deletion",
    ],
)

cc_unit(
    name = "append_call",
    deps = [
        "//server/shared:segment_host",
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
    name = "backend",
    deps = [
        ":access",
        ":options",
        "//selector:pipelines",
        "//server/streams:frame_writer",
    ],
)

cc_unit(
    name = "call_end",
    deps = [
        ":metrics",
        "//base:grpc_status",
    ],
)

cc_program(
    name = "croupier-server",
    srcs = ["main.cc"],
    malloc = "@conda//:jemalloc",
    visibility = [
        "//:__pkg__",
        "//tools/layers:checks",
    ],
    deps = [
        ":server",
        "//base:flags",
        "//base:prompt_exit",
        "//base:version",
    ],
)

cc_unit(
    name = "listen_address",
    deps = [
        "//base:bytes",
        "//base:text",
    ],
)

cc_unit_test(
    name = "listen_address_test",
    deps = [":listen_address"],
)

cc_unit(
    name = "metrics",
    deps = [
        "//base:status",
        "@conda//:prometheus",
    ],
)

cc_unit(
    name = "options",
    deps = [
        "//base:limits",
        "//storage/rocks:open_options",
    ],
)

cc_unit(name = "quota")

cc_unit(
    name = "selector_service",
    pch = "grpc",
    deps = [
        ":upload_reactor",
        "//proto:selector_service",
        "//selector:follow",
        "//selector:make_mixture",
        "//selector:make_packing",
        "//selector:score_calls",
    ],
)

cc_unit(
    name = "server",
    pch = "grpc",
    deps = [
        ":access",
        ":service",
        "//proto:health",
        "@conda//:grpc_reflection",
    ],
)

cc_unit(
    name = "service",
    pch = "grpc",
    deps = [
        ":access",
        ":admin",
        ":append_reactor",
        ":curator_service",
        ":selector_service",
        "//base:version",
        "//proto:service",
        "//server/links:link_service",
        "//server/modyn:services",
        "//server/replica:follower",
        "//server/replica:replica_service",
        "//server/runs:history_service",
        "//server/runs:rank_metrics",
        "//server/streams:stream_frames",
    ],
)

cc_unit(
    name = "curator_service",
    pch = "grpc",
    deps = [
        ":upload_reactor",
        "//proto:curator_service",
        "//selector/annotate:annotate_call",
        "//selector/inspect:describe_values",
        "//selector/inspect:find_keys",
    ],
)

cc_unit(
    name = "upload_reactor",
    deps = [":backend"],
)
