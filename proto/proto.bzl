"""Compiles .proto files with the environment's protoc."""

load("//tools:cc.bzl", "cc_sources")

def cc_proto(name, src, imports = [], deps = [], grpc = False, **kwargs):
    """A C++ library of one file's messages or, with `grpc`, of its services.

    Args:
      name: the library's name.
      src: the .proto file. It is imported by its path from the root.
      imports: the .proto files that it imports.
      deps: the libraries of those files.
      grpc: whether to generate the services in place of the messages.
      **kwargs: passed to cc_sources.
    """
    stem = src.removesuffix(".proto") + (".grpc.pb" if grpc else ".pb")
    plugin = "@conda//:bin/grpc_cpp_plugin"
    output = "--cpp_out=$(GENDIR)"
    if grpc:
        output = "--plugin=protoc-gen-grpc=$(location %s) --grpc_out=$(GENDIR)" % plugin
    native.genrule(
        name = name + "_sources",
        srcs = [src] + imports,
        outs = [stem + ".h", stem + ".cc"],
        cmd = "$(location @conda//:bin/protoc) -I. %s $(location %s)" % (output, src),
        tools = ["@conda//:bin/protoc", plugin],
        visibility = ["//tools/pch:__pkg__"],
    )
    cc_sources(
        name = name,
        pch = "grpc" if grpc else "core",
        srcs = [stem + ".cc"],
        hdrs = [stem + ".h"],
        copts = ["-w"],
        deps = deps + ["@conda//:grpc" if grpc else "@conda//:protobuf"],
        **kwargs
    )
