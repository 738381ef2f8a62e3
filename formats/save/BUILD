load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:formats"])

cc_unit(name = "cbor_strings")

cc_unit_test(
    name = "cbor_strings_test",
    deps = [":cbor_strings"],
)

cc_unit(
    name = "endings",
    deps = [
        "//base:text",
        "//formats/raw:npy_header",
    ],
)

cc_unit_test(
    name = "endings_test",
    deps = [":endings"],
)

cc_unit(
    name = "new_folder",
    deps = [
        "//base:random_id",
        "//base:status",
        "//base:text",
    ],
)

cc_unit_test(
    name = "new_folder_test",
    deps = [":new_folder"],
)

cc_unit(
    name = "png",
    deps = [
        "//base:status",
        "@conda//:zlib",
    ],
)

cc_unit(
    name = "safe_text",
    deps = ["@conda//:abseil"],
)

cc_unit_test(
    name = "safe_text_test",
    deps = [":safe_text"],
)

cc_unit(
    name = "value_files",
    deps = [
        ":cbor_strings",
        ":endings",
        ":png",
        "//base:bytes",
        "//formats/raw:npy_header",
        "//samples:schema",
    ],
)
