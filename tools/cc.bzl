"""The C++ targets that the tree is made of.

Each takes `pch`, the name of a precompiled header in //tools/pch, or None for
code whose own compiler options would not match one.
"""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

# Tests spend their time in the code under test, and compile twice as fast so.
TEST_COPTS = ["-O0", "-U_FORTIFY_SOURCE"]

def _pch_copts(pch):
    if not pch:
        return []
    copts = ["-include-pch", "$(BINDIR)/tools/pch/%s.pch" % pch]
    return copts + (TEST_COPTS if pch == "test" else [])

def _pch_deps(pch):
    return ["//tools/pch:" + pch] if pch else []

def cc_sources(name, pch = "core", copts = [], **kwargs):
    """A library of any sources."""
    cc_library(
        name = name,
        copts = _pch_copts(pch) + copts,
        implementation_deps = _pch_deps(pch),
        linkstatic = True,
        **kwargs
    )

def cc_unit(name, srcs = [], **kwargs):
    """A library of NAME.h, NAME.cc if there is one, and any further sources."""
    cc_sources(
        name = name,
        srcs = native.glob([name + ".cc"], allow_empty = True) + srcs,
        hdrs = [name + ".h"],
        # So that a shared library has all of it.
        alwayslink = True,
        **kwargs
    )

def cc_program(name, deps, pch = "core", copts = [], **kwargs):
    """A program or a shared library."""
    cc_binary(
        name = name,
        copts = _pch_copts(pch) + copts,
        deps = deps + _pch_deps(pch),
        **kwargs
    )

def cc_unit_test(name, deps, **kwargs):
    """A GoogleTest program of NAME.cc."""
    cc_test(
        name = name,
        srcs = [name + ".cc"],
        copts = _pch_copts("test"),
        deps = deps + ["//base:testing"] + _pch_deps("test"),
        **kwargs
    )

def cc_stream_test(name, deps, **kwargs):
    """Like cc_unit_test, and a twin, NAME_grpc, whose clients use no shared memory."""
    cc_sources(
        name = name + "_cases",
        testonly = True,
        srcs = [name + ".cc"],
        pch = "test",
        alwayslink = True,
        deps = deps + ["//base:testing"],
    )
    for suffix, transport in [("", "auto"), ("_grpc", "grpc")]:
        cc_test(
            name = name + suffix,
            env = {"CROUPIER_TRANSPORT": transport},
            deps = [name + "_cases"],
            **kwargs
        )
