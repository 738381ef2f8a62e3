load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_visibility = ["//visibility:public"])

cc_unit(
    name = "schema",
    deps = [
        "//base:limits",
        "//base:status",
        "//base:text",
        "//proto:samples",
    ],
)

cc_unit(
    name = "partitioning",
    deps = [
        ":schema",
        "//base:fingerprint",
    ],
)

cc_unit(
    name = "pieces",
    deps = [
        ":schema",
        "//base:bytes",
    ],
)

cc_unit(
    name = "testing",
    testonly = True,
    deps = [":schema"],
)

cc_unit_test(
    name = "schema_test",
    deps = [
        ":partitioning",
        ":schema",
        ":testing",
    ],
)

cc_unit_test(
    name = "pieces_test",
    deps = [
        ":pieces",
        ":testing",
    ],
)
