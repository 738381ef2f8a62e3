load("//tools:cc.bzl", "cc_sources", "cc_unit", "cc_unit_test")

package(default_visibility = ["//visibility:public"])

cc_unit(name = "bytes")

cc_unit(
    name = "fingerprint",
    deps = [
        ":bytes",
        "@conda//:abseil",
        "@conda//:xxhash",
    ],
)

cc_unit(
    name = "flags",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "grpc_status",
    deps = ["@conda//:grpc"],
)

cc_unit(name = "limits")

cc_unit(
    name = "names",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "openssl_exit",
    deps = ["@conda//:crypto"],
)

cc_sources(
    name = "prompt_exit",
    srcs = ["prompt_exit.cc"],
    deps = [":openssl_exit"],
    alwayslink = True,
)

cc_unit_test(
    name = "openssl_exit_test",
    deps = [":openssl_exit"],
)

cc_unit(
    name = "reloaded",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "secrets",
    deps = [
        ":openssl_exit",
        ":small_file",
    ],
)

cc_unit_test(
    name = "secrets_test",
    deps = [":secrets"],
)

cc_unit(
    name = "small_file",
    deps = [":text"],
)

cc_unit(
    name = "status",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "testing",
    testonly = True,
    deps = [
        "@conda//:abseil",
        "@conda//:gtest",
    ],
)

cc_unit(
    name = "text",
    deps = [
        ":limits",
        ":status",
        "@conda//:protobuf",
    ],
)

cc_unit_test(
    name = "text_test",
    deps = [":text"],
)

cc_unit(
    name = "thread_pool",
    deps = ["@conda//:abseil"],
)

cc_unit(name = "version")

cc_unit(
    name = "file_lock",
    deps = [":status"],
)

cc_unit_test(
    name = "file_lock_test",
    deps = [":file_lock"],
)

cc_unit_test(
    name = "thread_pool_test",
    deps = [":thread_pool"],
)

cc_unit(name = "descriptor")

cc_unit(
    name = "local_socket",
    deps = [
        ":descriptor",
        ":fingerprint",
        ":small_file",
    ],
)

cc_unit(
    name = "random_id",
    deps = ["@conda//:abseil"],
)

cc_unit(
    name = "shared_file",
    deps = [
        ":descriptor",
        "@conda//:abseil",
    ],
)

cc_unit(
    name = "helpers",
    deps = [
        ":bytes",
        ":thread_pool",
    ],
)

cc_unit_test(
    name = "helpers_test",
    deps = [":helpers"],
)
