load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//visibility:private"])

cc_unit(
    name = "characters",
    visibility = ["//selector/inspect:__pkg__"],
)

cc_unit(
    name = "compiler",
    deps = [":term"],
)

cc_unit(
    name = "condition",
    deps = [
        ":parser",
        "//samples:partition",
    ],
)

cc_unit(
    name = "filter",
    visibility = ["//tools/layers:selector"],
    deps = [":compiler"],
)

cc_unit(
    name = "lexer",
    deps = [
        ":characters",
        "//base:text",
    ],
)

cc_unit(
    name = "nearest",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "number",
    deps = ["//proto:samples"],
)

cc_unit(
    name = "number_conditions",
    deps = [
        ":condition",
        ":number",
    ],
)

cc_unit(
    name = "parser",
    deps = [":lexer"],
)

cc_unit(
    name = "pattern",
    deps = [
        ":characters",
        "//base:status",
    ],
)

cc_unit(
    name = "scope",
    deps = [
        ":lexer",
        ":nearest",
        "//samples:column_set",
    ],
)

cc_unit(
    name = "term",
    deps = [
        ":number_conditions",
        ":scope",
        ":text_conditions",
        "//sources:documents",
    ],
)

cc_unit(
    name = "text_conditions",
    deps = [
        ":condition",
        ":pattern",
    ],
)

cc_unit_test(
    name = "filter_test",
    deps = [
        ":filter",
        "//sources:memory_source",
    ],
)

cc_unit_test(
    name = "number_test",
    deps = [":number"],
)

cc_unit_test(
    name = "parser_test",
    deps = [":parser"],
)

cc_unit_test(
    name = "pattern_test",
    deps = [":pattern"],
)
