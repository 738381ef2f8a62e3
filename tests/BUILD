load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

cc_unit(
    name = "fixture",
    testonly = True,
    deps = [
        "//base:testing",
        "//client",
        "//samples:testing",
        "//server",
    ],
)

[cc_unit_test(
    name = name,
    deps = [":fixture"],
) for name in [
    "cases_test",
    "growth_test",
    "memory_test",
    "properties_test",
]]

cc_unit_test(
    name = "client_test",
    deps = [
        ":fixture",
        "//client:connection",
    ],
)

cc_unit_test(
    name = "process_test",
    data = ["//server:croupier-server"],
    deps = [
        "//client/ingest:formats",
        "//demo:drill",
        "//demo:synthetic",
        "@conda//:zlib",
    ],
)
