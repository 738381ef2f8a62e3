load("//tools:cc.bzl", "cc_stream_test", "cc_unit_test")

cc_unit_test(
    name = "contract_test",
    deps = [
        "//engine:sample_reader",
        "//engine:testing",
        "//selector:make_mixture",
        "//selector:make_packing",
        "//selector/annotate:annotate_call",
        "//server/links:link_call",
        "//sources:memory_source",
        "//storage:verify",
    ],
)

cc_stream_test(
    name = "mixture_test",
    deps = [
        "//client:score_reporter",
        "//tests/support:fixture",
    ],
)

cc_stream_test(
    name = "selection_test",
    deps = ["//tests/support:fixture"],
)
