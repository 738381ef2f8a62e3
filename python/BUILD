load("//tools:cc.bzl", "cc_program")

MODULES = {
    "_native.abi3.so": "@python//:nanobind_abi3",
    "_native.cpython-311-x86_64-linux-gnu.so": "@python//:nanobind_cp311",
}

filegroup(
    name = "modules",
    srcs = MODULES.keys(),
    tags = ["manual"],
)

[cc_program(
    name = module,
    srcs = glob([
        "native/*.cc",
        "native/*.h",
    ]),
    copts = ["-fvisibility=hidden"],
    linkopts = ["-Wl,--version-script=$(location native/exports.lds)"],
    linkshared = True,
    # Sanitized runs leave the modules out, since Python is not built for them.
    tags = ["manual"],
    deps = [
        "native/exports.lds",
        "//base:version",
        "//client",
        "//client:range_order",
        "//client:text_ids",
        "//client:transport_name",
        "//formats:label_mixing",
        "//formats:label_names",
        "//formats:new_values",
        "//formats/readers:c_streams",
        "//order:sample_seed",
        "@python//:numpy",
        nanobind,
    ],
) for module, nanobind in MODULES.items()]
