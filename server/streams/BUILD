load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//visibility:public"])

cc_unit(
    name = "frame_writer",
    deps = [
        "//engine:framer",
        "//server:call_end",
        "//server:quota",
    ],
)

cc_unit(
    name = "lookup_frames",
    deps = [
        ":view",
        "//engine:framer",
        "//storage:store",
    ],
)

cc_unit(
    name = "planner",
    deps = [
        ":view",
        "//engine:admission",
        "//engine:locator",
        "//selector:follow",
        "//server/runs:run_history",
    ],
)

cc_unit(
    name = "view",
    deps = [
        "//engine:partition_cache",
        "//proto:messages",
    ],
)
