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
    deps = ["@conda//:protobuf"],
)

cc_unit(
    name = "channels",
    pch = "grpc",
    deps = [
        ":call",
        "@conda//:grpc",
    ],
)

cc_unit(
    name = "connection",
    pch = "grpc",
    deps = [
        ":addresses",
        ":transport",
        "//base:secrets",
        "//client:options",
    ],
)

cc_unit(
    name = "exchange",
    deps = [":retrier"],
)

cc_unit(
    name = "grpc_call",
    pch = "grpc",
    deps = [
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
        ":grpc_call",
        "//base:status",
        "//client:fork",
    ],
)
