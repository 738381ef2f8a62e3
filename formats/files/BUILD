load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "file",
    srcs = [
        "s3.cc",
        "s3.h",
    ],
    pch = "arrow",
    deps = [
        ":roots",
        "//formats:arrow_status",
    ],
)

cc_unit(
    name = "folder",
    deps = ["//formats:input"],
)

cc_unit(
    name = "input_file",
    pch = "arrow",
    deps = [
        ":xz",
        "//formats:input",
    ],
)

cc_unit(
    name = "lines",
    deps = [":input_file"],
)

cc_unit(
    name = "patterns",
    deps = [":folder"],
)

cc_unit(
    name = "xz",
    pch = "arrow",
    deps = [
        "//formats:arrow_status",
        "@conda//:lzma",
    ],
)

cc_unit(
    name = "roots",
    deps = [
        "//base:descriptor",
        "//base:text",
    ],
)

cc_unit(
    name = "stamps",
    deps = [
        ":file",
        "//proto:locations",
    ],
)

cc_unit(
    name = "ranges",
    pch = "arrow",
    deps = [
        ":file",
        "//proto:locations",
    ],
)
