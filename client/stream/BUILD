load("//tools:cc.bzl", "cc_unit")

package(default_visibility = [
    "//client:__subpackages__",
    "//tools/layers:checks",
])

cc_unit(
    name = "prefetcher",
    deps = [":worker_stream"],
)

cc_unit(
    name = "reporter",
    deps = ["//client/connection"],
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
        "//base:names",
        "//client/connection:retrier",
        "//order:request",
        "//samples:block",
    ],
)
