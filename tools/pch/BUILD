# Parsing the libraries' headers, and instantiating their templates, would take
# two thirds of each file's time. The compiler and clang-tidy both load these in
# their place. A file must still include what it uses.

load("//tools:cc.bzl", "TEST_COPTS")
load(":pch.bzl", "precompiled_header")

package(default_visibility = ["//visibility:public"])

[precompiled_header(
    name = name,
    src = name + ".h",
    hdrs = [
        "core.h",
        "//proto:history_sources",
        "//proto:link_sources",
        "//proto:locations_sources",
        "//proto:messages_sources",
        "//proto:samples_sources",
        "//proto:selector_sources",
    ],
    copts = TEST_COPTS if name == "test" else [],
) for name in [
    "arrow",
    "core",
    "grpc",
    "test",
]]
