load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//tools/layers:storage"])

cc_unit(
    name = "copy",
    deps = [
        ":downloads",
        ":history",
        "//storage:store",
    ],
)

cc_unit_test(
    name = "copy_test",
    deps = [
        ":copy",
        ":original",
        "//samples:testing",
        "//storage:deletion",
        "//storage:verify",
    ],
)

cc_unit(
    name = "downloads",
    deps = [
        ":files",
        "//storage/rocks:database",
    ],
)

cc_unit(
    name = "files",
    deps = [
        "//base:descriptor",
        "//base:fingerprint",
        "//base:limits",
        "//base:text",
        "//proto:replica",
    ],
)

cc_unit(
    name = "history",
    deps = [
        "//proto:replica",
        "//storage/rocks:database",
    ],
)

cc_unit(
    name = "original",
    deps = [
        ":files",
        ":history",
    ],
)
