load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "file",
    srcs = [
        "s3.cc",
        "s3.h",
    ],
    pch = "arrow",
    deps = ["//formats:arrow_status"],
)

cc_unit(
    name = "folder",
    deps = ["//formats:input"],
)

cc_unit(
    name = "input_file",
    pch = "arrow",
    deps = ["//formats:input"],
)
