load("//tools:cc.bzl", "cc_unit")
load(":proto.bzl", "cc_proto")

package(default_visibility = ["//visibility:public"])

exports_files(["samples.proto"])

cc_proto(
    name = "samples",
    src = "samples.proto",
)

cc_proto(
    name = "cursor",
    src = "cursor.proto",
    visibility = ["//order:__pkg__"],
)

cc_proto(
    name = "export",
    src = "export.proto",
    imports = ["samples.proto"],
    visibility = ["//formats:__subpackages__"],
    deps = [":samples"],
)

cc_proto(
    name = "health",
    src = "health.proto",
    visibility = ["//server:__pkg__"],
    # Only reflection uses it, by name.
    alwayslink = True,
)

cc_proto(
    name = "messages",
    src = "croupier.proto",
    imports = ["samples.proto"],
    deps = [":samples"],
)

cc_proto(
    name = "service",
    src = "croupier.proto",
    grpc = True,
    imports = ["samples.proto"],
    visibility = ["//tools/layers:server"],
    deps = [":messages"],
)

[(
    cc_proto(
        name = name,
        src = name + ".proto",
        imports = [
            "croupier.proto",
            "samples.proto",
        ],
        deps = [":messages"],
    ),
    cc_proto(
        name = name + "_service",
        src = name + ".proto",
        grpc = True,
        imports = [
            "croupier.proto",
            "samples.proto",
        ],
        visibility = ["//server:__subpackages__"],
        deps = [name],
    ),
) for name in [
    "curator",
    "history",
    "link",
    "selector",
]]

[(
    cc_proto(
        name = name,
        src = name + ".proto",
        visibility = ["//server:__subpackages__"],
    ),
    cc_proto(
        name = name + "_service",
        src = name + ".proto",
        grpc = True,
        visibility = ["//server:__subpackages__"],
        deps = [name],
    ),
) for name in [
    "modyn_selector",
    "modyn_storage",
]]

cc_proto(
    name = "replica",
    src = "replica.proto",
)

cc_proto(
    name = "replica_service",
    src = "replica.proto",
    grpc = True,
    visibility = ["//server:__subpackages__"],
    deps = [":replica"],
)

cc_proto(
    name = "locations",
    src = "locations.proto",
    imports = [
        "croupier.proto",
        "link.proto",
        "samples.proto",
    ],
    deps = [":link"],
)

cc_unit(
    name = "run_id",
    deps = ["//base:fingerprint"],
)
