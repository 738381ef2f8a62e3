load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//client/ingest:__pkg__"])

cc_unit(
    name = "columns",
    deps = [
        "//client/ingest:arrow_status",
        "//client/ingest:column_names",
        "//proto:export",
    ],
)

cc_unit(
    name = "table",
    deps = [":columns"],
)

cc_unit(
    name = "lists",
    deps = [":columns"],
)

cc_unit(
    name = "types",
    deps = [
        ":lists",
        "//samples:schema",
    ],
)

cc_unit(
    name = "as_text",
    deps = [":types"],
)

cc_unit(
    name = "values",
    deps = [
        ":as_text",
        "//base:bytes",
    ],
)

cc_unit(
    name = "survey",
    deps = [
        ":table",
        ":types",
        "//client/ingest:input_file",
    ],
)

cc_unit(
    name = "plan",
    deps = [":survey"],
)

cc_unit(
    name = "hive",
    deps = [":table"],
)

cc_unit(
    name = "tables",
    deps = [
        ":hive",
        ":plan",
        ":values",
        "//client/ingest:vocabulary",
    ],
)

cc_unit(
    name = "row_builder",
    deps = [":table"],
)

cc_unit(
    name = "parquet",
    deps = [
        ":tables",
        "@conda//:parquet",
    ],
)

cc_unit(
    name = "ipc",
    deps = [":tables"],
)

cc_unit(
    name = "npy",
    deps = [
        ":tables",
        "//client/ingest:npy_header",
    ],
)

cc_unit(
    name = "images",
    deps = [
        ":row_builder",
        ":tables",
        "//client/ingest:folder",
    ],
)

cc_unit(
    name = "tar",
    deps = [
        "//client/ingest:input_file",
        "@conda//:archive",
    ],
)

cc_unit(
    name = "webdataset",
    deps = [
        ":row_builder",
        ":tables",
        ":tar",
        "//base:fingerprint",
        "//client/ingest:folder",
    ],
)

cc_unit(
    name = "json_rows",
    deps = [
        "//client/ingest:cells",
        "//client/ingest:input_file",
        "@conda//:simdjson",
    ],
)

cc_unit(
    name = "json_type",
    deps = [
        "//client/ingest:arrow_status",
        "@conda//:simdjson",
    ],
)

cc_unit(
    name = "json_lines",
    deps = [
        ":json_rows",
        ":json_type",
        ":row_builder",
        ":tables",
    ],
)

cc_unit(
    name = "export",
    visibility = ["//client/cli:__pkg__"],
    deps = [
        ":table",
        ":types",
        "//base:bytes",
        "//client",
        "@conda//:parquet",
    ],
)
