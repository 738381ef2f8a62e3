load("//tools:cc.bzl", "cc_unit")

package(default_visibility = ["//tools/layers:server"])

cc_unit(
    name = "frame_source",
    deps = ["//engine:partition_cache"],
)

cc_unit(
    name = "frame_writer",
    deps = [
        ":frame_source",
        "//server:call_end",
        "//server:quota",
    ],
)

cc_unit(
    name = "get_frames",
    deps = [
        ":frame_source",
        ":message_sink",
        "//engine:sample_reader",
        "//sources:requested_columns",
        "//storage:catalog",
    ],
)

cc_unit(
    name = "message_sink",
    deps = ["//engine:sink"],
)

cc_unit(
    name = "planner",
    deps = [
        "//engine:stream_plan",
        "//selector:follow",
        "//selector:reweight",
        "//server/runs:change_agreement",
        "//server/runs:run_history",
        "//sources:requested_columns",
    ],
)

cc_unit(
    name = "stream_frames",
    deps = [
        ":frame_source",
        ":message_sink",
        "//engine:batch_reader",
        "//order:missed_source",
        "//order:split_mix",
        "//server/shared:segment_host",
        "//server/shared:slot_sink",
    ],
)
