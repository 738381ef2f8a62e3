load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = [
    "//client:__subpackages__",
    "//tools/layers:checks",
])

cc_unit(
    name = "addresses",
    deps = ["//base:text"],
)

cc_unit_test(
    name = "addresses_test",
    deps = [":addresses"],
)

cc_unit(
    name = "call",
    deps = [
        "@conda//:abseil",
        "@conda//:protobuf",
    ],
)

cc_unit(
    name = "channels",
    pch = "grpc",
    deps = [
        ":addresses",
        ":call",
        "@conda//:grpc",
    ],
)

cc_unit(
    name = "connection",
    pch = "grpc",
    visibility = ["//tools/layers:connection"],
    deps = [
        ":addresses",
        ":local_server",
        ":roster",
        ":segment_pool",
        ":transport",
        "//client:options",
    ],
)

cc_unit(
    name = "client_secrets",
    deps = [
        "//base:reloaded",
        "//base:secrets",
        "//client:options",
    ],
)

cc_unit(
    name = "exchange",
    deps = [
        ":retrier",
        "//base:random_id",
    ],
)

cc_unit(
    name = "grpc_call",
    pch = "grpc",
    deps = [
        ":addresses",
        ":call",
        ":peers",
        "//base:grpc_status",
        "//client:interrupt",
    ],
)

cc_unit(
    name = "peers",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "retrier",
    deps = [":connection"],
)

cc_unit(
    name = "transport",
    deps = [
        ":channels",
        ":client_secrets",
        ":grpc_call",
        "//base:status",
        "//client:fork",
    ],
)

cc_unit(
    name = "mapped_segment",
    deps = [
        ":call",
        "//base:local_socket",
        "//base:shared_file",
        "//proto:messages",
        "//samples:block",
    ],
)

cc_unit(
    name = "segment_pool",
    deps = [":mapped_segment"],
)

cc_unit(
    name = "local_server",
    linkopts = ["-ldl"],
    visibility = ["//tools/layers:client"],
    deps = [
        "//base:descriptor",
        "//base:file_lock",
        "//base:limits",
        "//base:small_file",
        "//base:text",
        "//base:version",
        "//client:interrupt",
    ],
)

cc_unit(
    name = "roster",
    deps = [
        ":addresses",
        "//client:options",
    ],
)

cc_unit_test(
    name = "roster_test",
    deps = [":roster"],
)
