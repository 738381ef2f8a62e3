load("//tools:cc.bzl", "cc_stream_test", "cc_unit_test")

cc_stream_test(
    name = "process_test",
    data = ["//server:croupier-server"],
    deps = [
        "//demo:drill",
        "//demo:synthetic",
        "//formats",
        "@conda//:zlib",
    ],
)

cc_stream_test(
    name = "replica_test",
    deps = ["//tests/support:fixture"],
)

cc_unit_test(
    name = "arrow_exit_test",
    deps = [
        "//base:prompt_exit",
        "//formats/files:file",
    ],
)
