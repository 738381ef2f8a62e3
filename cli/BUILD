load("//tools:cc.bzl", "cc_program")

cc_program(
    name = "croupier",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//:__pkg__"],
    deps = [
        "//base:version",
        "//client",
        "//client:flags",
        "//formats:export",
        "//formats:key_file",
        "//formats:score_file",
    ],
)
