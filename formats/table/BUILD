load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "as_text",
    pch = "arrow",
    deps = [":types"],
)

cc_unit(
    name = "columns",
    pch = "arrow",
    deps = [
        "//formats:column_names",
        "//proto:export",
    ],
)

cc_unit(
    name = "hive",
    pch = "arrow",
    deps = [":table"],
)

cc_unit(
    name = "lists",
    pch = "arrow",
    deps = [":columns"],
)

cc_unit(
    name = "plan",
    pch = "arrow",
    deps = [":survey"],
)

cc_unit(
    name = "row_builder",
    pch = "arrow",
    deps = [":table"],
)

cc_unit(
    name = "survey",
    pch = "arrow",
    deps = [
        ":numbers",
        ":table",
    ],
)

cc_unit(
    name = "table",
    pch = "arrow",
    deps = [":columns"],
)

cc_unit(
    name = "tables",
    pch = "arrow",
    deps = [
        ":converter",
        "//formats/files:input_file",
    ],
)

cc_unit(
    name = "types",
    pch = "arrow",
    deps = [
        ":lists",
        "//samples:schema",
    ],
)

cc_unit(
    name = "values",
    pch = "arrow",
    deps = [":encodings"],
)

cc_unit(
    name = "converter",
    pch = "arrow",
    deps = [
        ":plan",
        ":values",
        "//formats:vocabulary",
    ],
)

cc_unit(
    name = "encodings",
    pch = "arrow",
    deps = [
        ":as_text",
        ":numbers",
        "//formats/raw:npy_header",
    ],
)

cc_unit(
    name = "numbers",
    pch = "arrow",
    deps = [
        ":types",
        "//base:bytes",
    ],
)
