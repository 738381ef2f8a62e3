load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "csv",
    deps = [":csv_convert"],
)

cc_unit(
    name = "csv_convert",
    deps = [
        ":csv_plan",
        ":csv_table",
        "//formats:vocabulary",
    ],
)

cc_unit(
    name = "csv_header",
    deps = ["//formats:column_names"],
)

cc_unit(
    name = "csv_plan",
    deps = [
        ":csv_profile",
        "//formats:column_names",
        "//samples:schema",
    ],
)

cc_unit(
    name = "csv_profile",
    deps = [
        "//base:text",
        "//formats:cells",
    ],
)

cc_unit(
    name = "csv_table",
    pch = "arrow",
    deps = [
        ":csv_header",
        "//formats/files:input_file",
    ],
)
