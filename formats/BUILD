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
        ":folder_input",
        ":signatures",
        "//formats/files:patterns",
    ],
)

cc_unit(
    name = "formats",
    deps = [
        ":signatures",
        "//formats/csv",
        "//formats/raw:modyn",
        "//formats/readers:ipc",
        "//formats/readers:json_lines",
        "//formats/readers:media",
        "//formats/readers:megatron",
        "//formats/readers:npy",
        "//formats/readers:parquet",
        "//formats/readers:text",
        "//formats/readers:webdataset",
        "//formats/table:hive",
    ],
)

cc_unit(
    name = "input",
    deps = [
        "//base:status",
        "//formats/files:file",
        "//proto:locations",
        "//proto:samples",
    ],
)

cc_unit(
    name = "key_file",
    deps = [":formats"],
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

cc_unit(
    name = "folder_input",
    pch = "arrow",
    deps = [
        ":manifests",
        "//formats/raw:megatron_index",
        "//formats/raw:modyn",
        "//formats/readers:media",
    ],
)

cc_unit(
    name = "label_mixing",
    deps = [
        ":input",
        "//samples:partitioning",
        "//samples:pieces",
    ],
)

cc_unit_test(
    name = "label_mixing_test",
    deps = [":label_mixing"],
)

cc_unit(
    name = "label_names",
    deps = [
        ":cells",
        ":input",
        "//proto:messages",
    ],
)

cc_unit(
    name = "manifests",
    pch = "arrow",
    deps = [
        "//formats/files:folder",
        "//formats/readers:parquet",
    ],
)

cc_unit(
    name = "signatures",
    deps = [
        "//formats/raw:idx",
        "//formats/raw:tokens",
    ],
)

cc_unit(
    name = "annotated_roles",
    pch = "arrow",
    deps = [
        ":text_ids",
        "//formats/table:survey",
    ],
)

cc_unit(
    name = "new_values",
    pch = "arrow",
    deps = [":annotated_roles"],
)

cc_unit(
    name = "text_ids",
    deps = [
        ":input",
        "//proto:curator",
    ],
)
