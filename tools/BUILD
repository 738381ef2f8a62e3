load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "tsan_support",
    srcs = ["tsan_support.cc"],
    linkopts = [
        "-ldl",
        # Nothing else may name the library whose functions it wraps.
        "-Wl,--push-state,--no-as-needed,-labsl_synchronization,--pop-state",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = ["@conda//:abseil"],
    alwayslink = True,
)
