load("//proto:proto.bzl", "cc_proto")
load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//visibility:public"])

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
        "//storage/datasets:dataset",
        "//storage/pipelines:pipeline",
    ],
)

cc_unit(
    name = "partition_table",
    deps = ["//base:fingerprint"],
)

cc_unit(
    name = "store",
    srcs = [
        "store_delete.cc",
        "store_load.cc",
        "store_mixtures.cc",
        "store_pipelines.cc",
    ],
    deps = [
        "//base:names",
        "//storage/datasets:ingest",
        "//storage/runs:run_log",
        "//storage/scores:score_log",
        "//storage/selections:selection",
    ],
)

cc_unit_test(
    name = "store_test",
    deps = [
        ":store",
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
