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
        ":requested_columns",
        "//engine:sample_reader",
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
        ":requested_columns",
        "//engine:stream_plan",
        "//selector:follow",
        "//selector:reweight",
        "//server/runs:change_agreement",
        "//server/runs:run_history",
    ],
)

cc_unit(
    name = "requested_columns",
    deps = ["//sources:source"],
)

cc_unit(
    name = "stream_frames",
    deps = [
        ":frame_source",
        ":message_sink",
        "//engine:batch_reader",
        "//server/shared:segment_host",
        "//server/shared:slot_sink",
    ],
)
