load("//proto:proto.bzl", "cc_proto")
load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "backup",
    deps = [":verify"],
)

cc_unit_test(
    name = "backup_test",
    deps = [
        ":backup",
        "//samples:testing",
    ],
)

cc_unit(
    name = "catalog",
    deps = [
        "//base:names",
        "//sources:partitioned_source",
        "//storage/pipelines:pipeline",
    ],
)

cc_unit(
    name = "deletion",
    deps = [":store"],
)

cc_unit(
    name = "former",
    deps = ["//base:fingerprint"],
)

cc_unit(
    name = "garbage",
    deps = [
        ":catalog",
        "//storage/rocks:database",
    ],
)

cc_unit(
    name = "source_store",
    deps = [
        ":catalog",
        "//storage/rocks:database",
    ],
)

cc_unit(
    name = "store",
    deps = [
        ":outcomes",
        "//storage/annotations:annotation_store",
        "//storage/datasets:dataset_store",
        "//storage/mixtures:mixture_store",
        "//storage/packings:packing_store",
        "//storage/runs:run_log",
        "//storage/scores:score_log",
        "//storage/selections:selection_store",
    ],
)

cc_unit_test(
    name = "store_test",
    deps = [
        ":deletion",
        "//samples:testing",
    ],
)

cc_unit(
    name = "verify",
    deps = [":store"],
)

cc_proto(
    name = "records",
    src = "records.proto",
    imports = ["//proto:samples.proto"],
    deps = ["//proto:samples"],
)

cc_unit(
    name = "outcomes",
    deps = ["//storage/rocks:database"],
)

cc_unit_test(
    name = "outcomes_test",
    deps = [":outcomes"],
)
