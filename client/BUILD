load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:cc.bzl", "cc_unit", "cc_unit_test")
load("//tools:headers.bzl", "headers")

package(default_visibility = ["//tools/layers:client"])

cc_unit(
    name = "appender",
    deps = [
        "//client/connection:exchange",
        "//samples:pieces",
    ],
)

cc_unit(
    name = "batch",
    deps = [
        "//order:deal",
        "//samples:sample_set",
    ],
)

cc_unit(
    name = "client",
    srcs = [
        "client_curator.cc",
        "client_history.cc",
        "client_selector.cc",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":appender",
        ":reader",
        "//base:version",
        "//proto:curator",
        "//proto:history",
        "//proto:link",
        "//proto:selector",
    ],
)

cc_unit(
    name = "flags",
    deps = [
        ":options",
        "//base:flags",
    ],
)

cc_unit(name = "fork")

cc_unit(
    name = "interrupt",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "launcher",
    deps = ["//base:text"],
)

cc_unit_test(
    name = "launcher_test",
    deps = [":launcher"],
)

cc_unit(
    name = "loop_timer",
    deps = ["//proto:messages"],
)

cc_unit_test(
    name = "loop_timer_test",
    deps = [":loop_timer"],
)

cc_unit(
    name = "options",
    deps = [
        "//order:deal",
        "//proto:messages",
    ],
)

cc_unit(
    name = "range_order",
    deps = [
        "//order:deal",
        "//order:walker",
        "//samples:partitioning",
    ],
)

cc_unit_test(
    name = "range_order_test",
    deps = [":range_order"],
)

cc_unit(
    name = "reader",
    deps = [
        ":batch",
        "//client/stream:grpc_batch_stream",
        "//client/stream:pool_batch_stream",
        "//client/stream:prefetcher",
        "//client/stream:reporter",
        "//client/stream:stream_request",
    ],
)

cc_unit(
    name = "score_reporter",
    visibility = ["//visibility:public"],
    deps = [":client"],
)

cc_binary(
    name = "libcroupier.so.0",
    linkopts = ["-Wl,-soname,libcroupier.so.0"],
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [":score_reporter"],
)

headers(
    name = "headers",
    library = ":score_reporter",
    visibility = ["//:__pkg__"],
)

cc_unit(
    name = "text_ids",
    deps = [":client"],
)

cc_unit(
    name = "transport_name",
    deps = ["//proto:messages"],
)
