load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:order"])

cc_unit(
    name = "cursor",
    deps = [
        ":change",
        ":shuffle",
        "//base:fingerprint",
        "//base:text",
        "//proto:cursor",
    ],
)

cc_unit_test(
    name = "cursor_test",
    deps = [":cursor"],
)

cc_unit(
    name = "deal",
    deps = [":cursor"],
)

cc_unit_test(
    name = "deal_test",
    deps = [":deal"],
)

cc_unit(
    name = "epoch_order",
    deps = [
        ":layout",
        ":permutation",
        ":recut",
        ":shuffle",
        "//base:limits",
        "//base:status",
    ],
)

cc_unit_test(
    name = "epoch_order_test",
    deps = [
        ":walker",
        "//base:fingerprint",
    ],
)

cc_unit(
    name = "interleave",
    deps = [
        ":permutation",
        ":phases",
        ":shuffle",
        ":turn_blocks",
    ],
)

cc_unit_test(
    name = "interleave_test",
    deps = [
        ":interleave",
        "//base:fingerprint",
    ],
)

cc_unit(
    name = "layout",
    deps = ["//base:bytes"],
)

cc_unit(
    name = "missed_source",
    deps = [
        ":deal",
        ":interleave",
        ":split_mix",
    ],
)

cc_unit_test(
    name = "missed_source_test",
    deps = [":missed_source"],
)

cc_unit(
    name = "permutation",
    deps = [
        ":split_mix",
        "@conda//:abseil",
    ],
)

cc_unit_test(
    name = "permutation_test",
    deps = [":permutation"],
)

cc_unit(
    name = "phases",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "request",
    deps = [
        ":deal",
        "//proto:messages",
    ],
)

cc_unit(
    name = "sample_seed",
    deps = [":permutation"],
)

cc_unit(
    name = "shuffle",
    deps = [
        "//base:limits",
        "@conda//:abseil",
    ],
)

cc_unit(
    name = "split_mix",
)

cc_unit(
    name = "turn_blocks",
    deps = [
        ":split_mix",
        "@conda//:abseil",
    ],
)

cc_unit(
    name = "walker",
    deps = [
        ":epoch_order",
        "//base:helpers",
    ],
)

cc_unit(
    name = "recut",
)

cc_unit(
    name = "change",
    deps = [
        ":recut",
        "//base:fingerprint",
        "//base:limits",
        "//base:status",
        "//proto:cursor",
    ],
)

cc_unit(
    name = "packs",
    deps = [
        ":permutation",
    ],
)

cc_unit_test(
    name = "packs_test",
    deps = [
        ":packs",
        "//base:fingerprint",
    ],
)

cc_unit(
    name = "buckets",
    deps = [
        "@conda//:abseil",
    ],
)

cc_unit_test(
    name = "buckets_test",
    deps = [
        ":buckets",
    ],
)
