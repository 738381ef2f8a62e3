load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:cc.bzl", "cc_unit", "cc_unit_test")

package(default_testonly = True)

cc_unit(
    name = "scale",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "ledger",
    deps = ["//tests:fixture"],
)

cc_unit_test(
    name = "crash_test",
    data = ["//server:croupier-server"],
    deps = [
        ":ledger",
        ":scale",
        "//demo:server_process",
        "//storage:faulty_disk",
    ],
)

cc_unit_test(
    name = "load_test",
    data = ["//server:croupier-server"],
    deps = [
        ":scale",
        "//demo:server_process",
        "//demo:synthetic",
        "//tests:fixture",
    ],
)

cc_unit(
    name = "fuzz_targets",
    deps = [
        "//base:testing",
        "//client:batch",
        "//samples:testing",
        "//server:append_call",
        "//server:epoch_frames",
        "//server:lookup_frames",
        "//server:rank_board",
        "//server/history:explain",
        "//server/mix:make_mixture",
        "//server/select:recipe",
        "//storage:partition_builder",
        "//storage:row_list",
    ],
)

cc_unit_test(
    name = "fuzz_test",
    deps = [
        ":fuzz_targets",
        ":scale",
    ],
)

# `./dev stress` builds it with --config=fuzz, and names libFuzzer's archive.
cc_binary(
    name = "fuzzer",
    srcs = ["fuzzer.cc"],
    tags = ["manual"],
    deps = [":fuzz_targets"],
)
