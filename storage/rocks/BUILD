load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "atomic_write",
    deps = [":database"],
)

cc_unit(
    name = "database",
    deps = [
        ":folder",
        ":open_options",
        ":rocks_options",
        "//base:file_lock",
        "//base:random_id",
    ],
)

cc_unit_test(
    name = "database_test",
    deps = [":faulty_disk"],
)

cc_unit(
    name = "faulty_disk",
    testonly = True,
    pch = "test",
    deps = [
        ":database",
        "//base:testing",
    ],
)

cc_unit(
    name = "folder",
    deps = ["//base:text"],
)

cc_unit(
    name = "keys",
    deps = ["//base:bytes"],
)

cc_unit(name = "open_options")

cc_unit(
    name = "rocks_options",
    deps = [
        ":extension",
        ":keys",
        "//base:limits",
        "@conda//:rocksdb",
    ],
)

cc_unit(
    name = "sorter",
    deps = [":database"],
)

cc_unit(
    name = "table",
    deps = [":database"],
)

cc_unit(
    name = "extension",
    deps = [
        "//base:bytes",
        "@conda//:rocksdb",
    ],
)

cc_unit_test(
    name = "extension_test",
    deps = [":extension"],
)
