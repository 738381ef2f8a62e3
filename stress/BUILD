load("//tools:cc.bzl", "cc_program", "cc_stream_test", "cc_unit", "cc_unit_test")

package(default_testonly = True)

cc_unit_test(
    name = "crash_test",
    data = ["//server:croupier-server"],
    deps = [
        ":ledger",
        ":scale",
        "//demo:server_process",
        "//storage/rocks:faulty_disk",
    ],
)

cc_unit(
    name = "fuzz_targets",
    pch = "test",
    deps = [
        ":fuzz_files",
        ":fuzz_filters",
        "//base:testing",
        "//client:batch",
        "//samples:testing",
        "//selector:make_mixture",
        "//selector:strategy_config",
        "//server:append_call",
        "//server/runs:explain",
        "//server/runs:rank_progress",
        "//server/streams:get_frames",
        "//server/streams:stream_frames",
        "//storage:deletion",
    ],
)

cc_unit_test(
    name = "fuzz_test",
    deps = [
        ":fuzz_filters",
        ":fuzz_targets",
        ":scale",
    ],
)

# `./dev stress` builds it with --config=fuzz, and names libFuzzer's archive.
cc_program(
    name = "fuzzer",
    srcs = ["fuzzer.cc"],
    tags = ["manual"],
    deps = [":fuzz_targets"],
)

cc_unit(
    name = "ledger",
    pch = "test",
    deps = ["//tests/support:fixture"],
)

cc_stream_test(
    name = "load_test",
    data = ["//server:croupier-server"],
    deps = [
        ":scale",
        "//demo:server_process",
        "//demo:synthetic",
        "//tests/support:fixture",
    ],
)

cc_unit(
    name = "scale",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "fuzz_files",
    pch = "test",
    deps = [
        ":fuzz_target",
        "//base:fingerprint",
        "//formats",
        "//formats:find_input",
        "//samples:pieces",
    ],
)

cc_unit(
    name = "fuzz_filters",
    pch = "test",
    deps = [
        ":fuzz_target",
        "//selector/filter",
        "//sources:memory_source",
    ],
)

cc_unit(name = "fuzz_target")
