load("//tools:cc.bzl", "cc_program", "cc_unit")

cc_program(
    name = "bench",
    srcs = ["bench.cc"],
    deps = [
        ":series",
        ":socket_limit",
        "//demo:server_process",
        "//demo:synthetic",
    ],
)

cc_program(
    name = "crowd_bench",
    srcs = ["crowd_bench.cc"],
    deps = [
        ":series",
        "//demo:server_process",
        "//demo:synthetic",
    ],
)

cc_program(
    name = "form_packs",
    srcs = ["form_packs.cc"],
    deps = ["//order:packs"],
)

cc_program(
    name = "read_epochs",
    srcs = ["read_epochs.cc"],
    deps = ["//client"],
)

cc_unit(
    name = "series",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "socket_limit",
    deps = [
        "//base:limits",
        "//base:status",
    ],
)

cc_program(
    name = "socket_rate",
    srcs = ["socket_rate.cc"],
    deps = [":socket_limit"],
)

cc_program(
    name = "train_bench",
    srcs = ["train_bench.cc"],
    visibility = ["//:__pkg__"],
    deps = [
        ":series",
        "//demo:patterns",
        "//demo:server_process",
        "//demo:synthetic",
        "//trainer:cpu_device",
        "//trainer:cuda_loader",
        "//trainer:train",
    ],
)

filegroup(
    name = "helpers",
    srcs = [
        ":form_packs",
        ":read_epochs",
        ":socket_rate",
    ],
)
