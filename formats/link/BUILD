load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(
    name = "references",
    deps = ["//formats/files:stamps"],
)

cc_unit(
    name = "cuts",
    deps = [
        "//base:bytes",
        "//formats:input",
        "//samples:schema",
    ],
)

cc_unit(
    name = "options",
    deps = [
        "//formats",
        "//proto:link",
    ],
)

cc_unit(
    name = "cells",
    deps = [
        "//formats/files:ranges",
        "//samples:partition",
        "//samples:schema",
    ],
)

cc_unit(
    name = "location_reader",
    pch = "arrow",
    deps = [
        ":cells",
        ":chunk_maker",
        ":options",
        "//formats/files:stamps",
        "//formats/readers:parquet_runs",
    ],
)

cc_unit(
    name = "file_hashes",
    deps = [
        "//base:fingerprint",
        "//formats/files:folder",
        "//formats/files:ranges",
        "//formats/files:stamps",
    ],
)

cc_unit(
    name = "indexer",
    deps = [
        ":location_reader",
        ":references",
    ],
)

cc_unit(
    name = "linker",
    deps = [
        ":file_hashes",
        ":indexer",
        "//formats:find_input",
        "//formats:label_names",
    ],
)

cc_unit(
    name = "chunk_maker",
    deps = [
        "//proto:locations",
        "//samples:partition_builder",
        "//samples:pieces",
    ],
)
