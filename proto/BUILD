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
    visibility = [
        "//client:__pkg__",
        "//server:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [":messages"],
)
