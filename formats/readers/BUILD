load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "images",
    pch = "arrow",
    deps = [
        "//formats/files:folder",
        "//formats/link:references",
        "//formats/table:row_builder",
        "//formats/table:tables",
    ],
)

cc_unit(
    name = "ipc",
    pch = "arrow",
    deps = [
        ":ipc_batches",
        "//formats/files:input_file",
        "//formats/table",
    ],
)

cc_unit(
    name = "json_lines",
    pch = "arrow",
    deps = [
        ":json_columns",
        ":json_rows",
        ":json_type",
        "//formats/files:ranges",
        "//formats/link:cuts",
        "//formats/table:row_builder",
        "//samples:schema",
    ],
)

cc_unit(
    name = "json_rows",
    deps = [
        ":json_array",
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
        "//formats/link:cuts",
        "//formats/raw:npy_header",
        "//formats/table",
        "//formats/table:types",
    ],
)

cc_unit(
    name = "parquet",
    pch = "arrow",
    deps = [
        ":parquet_cuts",
        "//base:bytes",
        "//formats/table",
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
        "//formats/link:references",
        "//formats/table:row_builder",
    ],
)

cc_unit(
    name = "c_streams",
    pch = "arrow",
    deps = [
        "//formats/table:tables",
        "//samples:pieces",
    ],
)

cc_unit(
    name = "json_array",
    deps = [
        "//formats:cells",
        "//formats/files:lines",
    ],
)

cc_unit(
    name = "media",
    pch = "arrow",
    deps = [
        ":images",
        "//base:fingerprint",
    ],
)

cc_unit(
    name = "megatron",
    pch = "arrow",
    deps = [
        "//formats/link:cuts",
        "//formats/raw:megatron_index",
        "//formats/table",
        "//formats/table:types",
    ],
)

cc_unit(
    name = "text",
    pch = "arrow",
    deps = [
        "//formats/files:lines",
        "//formats/table:row_builder",
    ],
)

cc_unit(
    name = "json_columns",
    pch = "arrow",
    deps = [
        ":json_rows",
        ":json_type",
        "//formats/table:row_builder",
    ],
)

cc_unit(
    name = "parquet_library",
    deps = [
        "//formats/table",
        "@conda//:parquet",
    ],
)

cc_unit(
    name = "parquet_cuts",
    pch = "arrow",
    deps = [
        ":parquet_library",
        "//base:fingerprint",
        "//formats/files:ranges",
        "//formats/link:cuts",
    ],
)

cc_unit(
    name = "parquet_flat",
    pch = "arrow",
    deps = [
        ":parquet_library",
        "//samples:partition",
    ],
)

cc_unit(
    name = "parquet_runs",
    pch = "arrow",
    deps = [
        ":parquet_flat",
        ":parquet_library",
        "//base:fingerprint",
        "//formats/files:ranges",
    ],
)

cc_unit(
    name = "ipc_messages",
    deps = [
        "//base:bytes",
        "//formats/files:ranges",
    ],
)

cc_unit(
    name = "ipc_batches",
    pch = "arrow",
    deps = [
        ":ipc_messages",
        ":ipc_slices",
        "//formats/link:cuts",
        "//formats/table",
    ],
)

cc_unit(
    name = "ipc_slices",
    pch = "arrow",
    deps = [
        ":ipc_messages",
        "//formats/table",
    ],
)
