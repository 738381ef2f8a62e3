load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "images",
    pch = "arrow",
    deps = [
        "//formats/files:folder",
        "//formats/table:row_builder",
        "//formats/table:tables",
    ],
)

cc_unit(
    name = "ipc",
    pch = "arrow",
    deps = ["//formats/table:tables"],
)

cc_unit(
    name = "json_lines",
    pch = "arrow",
    deps = [
        ":json_rows",
        ":json_type",
        "//formats/table:row_builder",
        "//formats/table:tables",
    ],
)

cc_unit(
    name = "json_rows",
    deps = [
        "//formats:cells",
        "//formats/files:input_file",
        "@conda//:simdjson",
    ],
)

cc_unit(
    name = "json_type",
    pch = "arrow",
    deps = [
        "//base:limits",
        "//base:status",
        "@conda//:arrow",
        "@conda//:simdjson",
    ],
)

cc_unit(
    name = "npy",
    pch = "arrow",
    deps = [
        "//formats/raw:npy_header",
        "//formats/table:tables",
    ],
)

cc_unit(
    name = "parquet",
    pch = "arrow",
    deps = [
        "//formats/table:tables",
        "@conda//:parquet",
    ],
)

cc_unit(
    name = "tar",
    deps = [
        "//formats/files:input_file",
        "@conda//:archive",
    ],
)

cc_unit(
    name = "webdataset",
    pch = "arrow",
    deps = [
        ":tar",
        "//base:fingerprint",
        "//formats/files:folder",
        "//formats/table:row_builder",
        "//formats/table:tables",
    ],
)
