load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:selector"])

cc_unit(
    name = "describe_values",
    deps = [
        ":number_tally",
        ":read_through",
        ":text_tally",
        "//selector/filter:characters",
        "//sources:requested_columns",
    ],
)

cc_unit(
    name = "distribution",
    deps = ["//proto:curator"],
)

cc_unit(
    name = "find_keys",
    deps = [
        ":read_through",
        "//proto:curator",
    ],
)

cc_unit(
    name = "number_tally",
    deps = [
        ":distribution",
        "//base:bytes",
        "//order:permutation",
    ],
)

cc_unit(
    name = "read_through",
    deps = [
        "//selector:lookahead",
        "//storage:catalog",
    ],
)

cc_unit(
    name = "text_tally",
    deps = [
        ":distribution",
        "//base:fingerprint",
        "//base:text",
    ],
)
