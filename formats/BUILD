load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "arrow_status",
    deps = [
        "//base:text",
        "@conda//:arrow",
    ],
)

cc_unit(
    name = "cells",
    deps = ["//base:status"],
)

cc_unit_test(
    name = "cells_test",
    deps = [":cells"],
)

cc_unit(
    name = "column_names",
    deps = [
        ":cells",
        ":input",
    ],
)

cc_unit(
    name = "export",
    pch = "arrow",
    deps = [
        "//base:file_lock",
        "//formats/table",
        "//formats/table:types",
        "//proto:messages",
        "//samples:sample_set",
        "@conda//:parquet",
    ],
)

cc_unit(
    name = "find_input",
    deps = [
        "//formats/raw:idx",
        "//formats/raw:modyn",
        "//formats/raw:npy_header",
        "//formats/readers:images",
    ],
)

cc_unit(
    name = "formats",
    deps = [
        "//formats/csv",
        "//formats/raw:idx",
        "//formats/raw:modyn",
        "//formats/raw:tokens",
        "//formats/readers:images",
        "//formats/readers:ipc",
        "//formats/readers:json_lines",
        "//formats/readers:npy",
        "//formats/readers:parquet",
        "//formats/readers:webdataset",
    ],
)

cc_unit(
    name = "input",
    deps = [
        "//formats/files:file",
        "//proto:samples",
    ],
)

cc_unit(
    name = "key_file",
    deps = ["//formats/csv"],
)

cc_unit(
    name = "score_file",
    deps = [
        ":find_input",
        ":formats",
        "//proto:selector",
    ],
)

cc_unit(
    name = "vocabulary",
    deps = [
        ":cells",
        ":input",
    ],
)
