load("//proto:proto.bzl", "cc_proto")
load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:trainer"])

cc_unit(
    name = "batch_record",
    deps = [
        "//client:batch",
        "//client:launcher",
    ],
)

cc_unit(
    name = "checkpoint",
    deps = [
        ":records",
        "//base:file_lock",
        "//base:fingerprint",
        "//base:text",
    ],
)

cc_unit_test(
    name = "checkpoint_test",
    deps = [":checkpoint"],
)

cc_unit(
    name = "learner",
    deps = [
        "//trainer:feeder",
        "//trainer:model",
        "//trainer:optimizer",
        "//trainer/group",
        "//trainer/group:collectives",
    ],
)

cc_unit(
    name = "loop",
    deps = [
        ":batch_record",
        ":checkpoint",
        ":learner",
        ":report",
        "//trainer:config",
        "//trainer/group:watchdog",
    ],
)

cc_unit(
    name = "report",
    deps = ["//base:text"],
)

cc_unit(
    name = "sources",
    deps = [
        "//client",
        "//trainer:config",
        "//trainer/group",
    ],
)

cc_proto(
    name = "records",
    src = "records.proto",
)
