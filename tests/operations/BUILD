load("//tools:cc.bzl", "cc_unit_test")

cc_unit_test(
    name = "process_test",
    data = ["//server:croupier-server"],
    deps = [
        "//demo:drill",
        "//demo:synthetic",
        "//formats",
        "@conda//:zlib",
    ],
)

cc_unit_test(
    name = "replica_test",
    deps = ["//tests/support:fixture"],
)
