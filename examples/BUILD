load("//tools:cc.bzl", "cc_program")

cc_program(
    name = "read",
    srcs = ["read.cc"],
    deps = ["//client"],
)
