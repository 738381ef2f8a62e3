"""Precompiles a header with the flags that the C++ rules will use."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

# buildifier: disable=native-cc-common
# buildifier: disable=native-cc-info
def _precompiled_header(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    action = {"action_name": "c++-compile", "feature_configuration": features}
    output = ctx.actions.declare_file(ctx.label.name + ".pch")
    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        source_file = ctx.file.src.path,
        output_file = output.path,
        quote_include_directories = depset(["."]),
        # So that clang-tidy passes over the generated code.
        system_include_directories = depset([ctx.bin_dir.path]),
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts,
        use_pic = True,
    )
    headers = [file for file in ctx.files.src + ctx.files.hdrs if file.extension == "h"]
    ctx.actions.run(
        executable = cc_common.get_tool_for_action(**action),
        arguments = [
            "-xc++-header",
            "-fpch-instantiate-templates",
            # Bazel goes by contents, so a generated header may be newer than this.
            "-Xclang",
            "-fno-pch-timestamp",
        ] + cc_common.get_memory_inefficient_command_line(variables = variables, **action),
        # Clang records absolute paths, and this one is right in every sandbox.
        env = {"PWD": "/proc/self/cwd"},
        inputs = headers,
        outputs = [output],
        mnemonic = "CppPrecompile",
        use_default_shell_env = True,
    )
    context = cc_common.create_compilation_context(headers = depset(headers + [output]))
    return [DefaultInfo(files = depset([output])), CcInfo(compilation_context = context)]

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "copts": attr.string_list(),
        "hdrs": attr.label_list(allow_files = True),
        "src": attr.label(allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
