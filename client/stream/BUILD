load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = [
    "//client:__subpackages__",
    "//tools/layers:checks",
])

cc_unit(
    name = "batch_stream",
    deps = [
        "//client/connection:call",
        "//proto:messages",
        "//samples:block",
    ],
)

cc_unit(
    name = "grpc_batch_stream",
    deps = [
        ":batch_stream",
        ":shared_frames",
        "//client/connection",
    ],
)

cc_unit(
    name = "shared_frames",
    deps = [
        "//client/connection:segment_pool",
        "//samples:shared_samples",
    ],
)

cc_unit(
    name = "prefetcher",
    deps = [":worker_stream"],
)

cc_unit(
    name = "reporter",
    deps = [
        "//client:loop_timer",
        "//client/connection",
    ],
)

cc_unit(
    name = "stream_request",
    deps = [
        "//client:launcher",
        "//client:options",
        "//order:request",
    ],
)

cc_unit(
    name = "worker_stream",
    deps = [
        ":batch_stream",
        "//base:names",
        "//client/connection:retrier",
        "//order:request",
    ],
)

cc_unit_test(
    name = "worker_stream_test",
    deps = [":worker_stream"],
)

cc_unit(
    name = "laggards",
    deps = [":member_calls"],
)

cc_unit(
    name = "member_calls",
    deps = [
        "//client/connection",
        "//samples:pieces",
        "//samples:shares",
    ],
)

cc_unit(
    name = "pool_batch_stream",
    deps = [
        ":batch_stream",
        ":laggards",
        ":pool_members",
        "//base:names",
        "//order:request",
    ],
)

cc_unit(
    name = "pool_members",
    deps = [
        ":member_calls",
        "//order:cursor",
    ],
)
