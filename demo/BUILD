load("//tools:cc.bzl", "cc_program", "cc_unit")

package(default_visibility = ["//tools/layers:checks"])

cc_program(
    name = "demo",
    srcs = ["main.cc"],
    visibility = ["//:__pkg__"],
    deps = [
        ":drill",
        ":patterns",
        ":synthetic",
    ],
)

cc_unit(
    name = "drill",
    deps = [
        ":server_process",
        "//client",
    ],
)

cc_unit(
    name = "patterns",
    deps = ["//client"],
)

cc_unit(
    name = "server_process",
    deps = [
        "//base:limits",
        "//base:status",
    ],
)

cc_unit(
    name = "synthetic",
    deps = ["//client"],
)
