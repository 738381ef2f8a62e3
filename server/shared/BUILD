load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:server"])

cc_unit(
    name = "handover_socket",
    deps = [
        "//base:local_socket",
        "//base:random_id",
    ],
)

cc_unit(
    name = "segment",
    deps = [
        "//base:bytes",
        "//base:local_socket",
        "//base:random_id",
        "//base:shared_file",
        "//base:status",
    ],
)

cc_unit(
    name = "segment_host",
    deps = [
        ":handover_socket",
        ":segment",
        "//base:bytes",
        "//base:limits",
        "//base:local_socket",
        "//base:secrets",
        "//proto:messages",
    ],
)

cc_unit(
    name = "slot_sink",
    deps = [
        "//base:limits",
        "//engine:sink",
        "//proto:messages",
        "//samples:buffer_pool",
    ],
)
