load("//tools:cc.bzl", "cc_program")

cc_program(
    name = "croupier",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//:__pkg__"],
    deps = [
        "//base:prompt_exit",
        "//base:version",
        "//client",
        "//client:flags",
        "//client:text_ids",
        "//client:transport_name",
        "//client/connection:local_server",
        "//formats:export",
        "//formats:key_file",
        "//formats:label_mixing",
        "//formats:label_names",
        "//formats:new_values",
        "//formats:score_file",
        "//formats/link:options",
        "//formats/save:new_folder",
        "//formats/save:safe_text",
        "//formats/save:value_files",
        "//proto:replica",
        "//proto:run_id",
    ],
)
