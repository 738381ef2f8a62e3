load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "dataset_store",
    deps = [
        ":ingest",
        ":linked_dataset",
        "//base:names",
        "//storage:garbage",
        "//storage:source_store",
        "//storage/rocks:table",
    ],
)

cc_unit(
    name = "ingest",
    deps = [
        ":label_names",
        ":stored_dataset",
        "//samples:partition_builder",
        "//samples:pieces",
        "//storage:catalog",
    ],
)

cc_unit(
    name = "key_index",
    deps = [
        "//sources:partitioned_source",
        "//storage/rocks:atomic_write",
        "//storage/rocks:sorter",
    ],
)

cc_unit_test(
    name = "key_index_test",
    deps = [":key_index"],
)

cc_unit(
    name = "label_names",
    deps = ["//base:text"],
)

cc_unit(
    name = "stored_dataset",
    deps = [
        ":key_index",
        "//sources:range",
        "//storage:records",
    ],
)

cc_unit(
    name = "stored_location",
    deps = [
        "//base:fingerprint",
        "//base:limits",
        "//proto:locations",
        "@conda//:zlib",
    ],
)

cc_unit(
    name = "linked_dataset",
    deps = [
        ":stored_dataset",
        ":stored_location",
        "//storage:records",
    ],
)

cc_unit(
    name = "link_writer",
    deps = [
        ":label_names",
        ":linked_dataset",
        "//samples:partition_builder",
        "//samples:pieces",
        "//storage:catalog",
    ],
)
