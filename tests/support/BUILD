load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:checks"])

cc_unit(
    name = "feeder_check",
    testonly = True,
    pch = "test",
    deps = [
        "//base:testing",
        "//client",
        "//trainer:feeder",
    ],
)

cc_unit(
    name = "fixture",
    testonly = True,
    pch = "test",
    deps = [
        "//base:testing",
        "//client",
        "//samples:testing",
        "//server",
    ],
)

cc_unit(
    name = "job",
    testonly = True,
    pch = "test",
    deps = [
        ":fixture",
        "//demo:patterns",
        "//trainer:cpu_device",
        "//trainer:train",
    ],
)
