load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "read",
    srcs = ["read.cc"],
    deps = ["//client"],
)
