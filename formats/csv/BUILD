load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "csv",
    pch = "arrow",
    deps = [
        ":csv_arrays",
        ":csv_scan",
        "//formats/table",
    ],
)

cc_unit(
    name = "csv_arrays",
    pch = "arrow",
    deps = [":csv_types"],
)

cc_unit(
    name = "csv_header",
    deps = ["//formats:column_names"],
)

cc_unit(
    name = "csv_profile",
    deps = [
        "//base:text",
        "//formats:cells",
    ],
)

cc_unit(
    name = "csv_quotes",
    deps = [":csv_header"],
)

cc_unit(
    name = "csv_scan",
    deps = [
        ":csv_table",
        ":csv_types",
    ],
)

cc_unit(
    name = "csv_table",
    pch = "arrow",
    deps = [
        ":csv_quotes",
        "//formats/files:input_file",
    ],
)

cc_unit(
    name = "csv_types",
    pch = "arrow",
    deps = [
        ":csv_profile",
        "//formats/table:types",
    ],
)
