"""Collects the headers that the users of a library need."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _headers(ctx):
    return DefaultInfo(files = ctx.attr.library[CcInfo].compilation_context.headers)

headers = rule(
    implementation = _headers,
    attrs = {"library": attr.label(providers = [CcInfo])},
)
