load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "idx",
    deps = [":records"],
)

cc_unit(
    name = "npy_header",
    deps = [":records"],
)

cc_unit(
    name = "records",
    deps = [
        "//formats/files:input_file",
        "//formats/link:cuts",
        "//samples:schema",
    ],
)

cc_unit(
    name = "tokens",
    deps = [
        ":megatron_index",
        ":npy_header",
    ],
)

cc_unit(
    name = "modyn",
    deps = [
        ":records",
        "//formats:cells",
        "//formats/files:folder",
        "//formats/files:lines",
    ],
)

cc_unit(
    name = "megatron_index",
    pch = "arrow",
    deps = [
        "//base:bytes",
        "//formats/files:input_file",
        "//samples:schema",
    ],
)
