"""Turns `bazel aquery --output=jsonproto` into a compile_commands.json for Clang's tools.

usage: compile_commands.py ENVIRONMENT BAZEL_BIN [EXECUTION_ROOT] < aquery.json

Given Bazel's execution root, the commands run there and load the headers that Bazel has
precompiled. Only the same version of Clang can read those.
"""

import json
import re
import sys
from pathlib import Path


def main() -> None:
    environment, generated, *execution_root = sys.argv[1:]
    target = "x86_64-conda-linux-gnu"
    tools, cuda = (Path(environment).parent / name for name in ("tools", "cuda"))
    toolchain = [
        "clang++",
        f"--target={target}",
        f"--gcc-toolchain={environment}",
        f"--sysroot={environment}/{target}/sysroot",
        f"-isystem{environment}/include",
        f"-isystem{generated}",
        f"-isystem{tools}/include/python3.12",
        f"-isystem{tools}/lib/python3.12/site-packages/nanobind/include",
        f"-isystem{tools}/../python311/lib/python3.11/site-packages/numpy/_core/include",
        f"-isystem{cuda}/include",
        f"-isystem{cuda}/targets/x86_64-linux/include",
        "-iquote.",
        "-Wreserved-identifier",
    ]
    commands = {}
    for action in json.load(sys.stdin)["actions"]:
        arguments = action["arguments"]
        source = arguments[arguments.index("-c") + 1]
        if Path(source).exists():
            # The rest name paths in Bazel's sandbox.
            flags = [flag for flag in arguments if re.match("-(std=|[WODU]|f(?!module))", flag)]
            if execution_root and "-include-pch" in arguments:
                header = Path(arguments[arguments.index("-include-pch") + 1]).name
                flags += ["-include-pch", f"{generated}/tools/pch/{header}"]
            commands[source] = {
                "directory": execution_root[0] if execution_root else str(Path.cwd()),
                "file": source,
                "arguments": [*toolchain, *flags, "-c", source],
            }
    json.dump(list(commands.values()), sys.stdout, indent=1)


if __name__ == "__main__":
    main()
