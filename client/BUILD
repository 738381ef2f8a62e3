load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

cc_unit(
    name = "options",
    deps = [
        "//order:deal",
        "//proto:messages",
    ],
)

cc_unit(
    name = "launcher",
    deps = ["//base:text"],
)

cc_unit(
    name = "buffer_pool",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "block",
    deps = [
        ":buffer_pool",
        "//samples:pieces",
    ],
)

cc_unit(
    name = "batch",
    deps = [
        ":block",
        "//order:deal",
    ],
)

cc_unit(
    name = "connection",
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":options",
        "//base:grpc_status",
    ],
)

cc_unit(
    name = "retrier",
    deps = [":connection"],
)

cc_unit(
    name = "worker_stream",
    deps = [
        ":block",
        ":retrier",
        "//order:request",
    ],
)

cc_unit(
    name = "prefetcher",
    deps = [":worker_stream"],
)

cc_unit(
    name = "reader",
    deps = [
        ":batch",
        ":launcher",
        ":prefetcher",
    ],
)

cc_unit(
    name = "appender",
    deps = [
        ":retrier",
        "//samples:pieces",
    ],
)

cc_unit(
    name = "client",
    visibility = ["//visibility:public"],
    deps = [
        ":appender",
        ":reader",
    ],
)

cc_unit_test(
    name = "launcher_test",
    deps = [":launcher"],
)
