"""Turns `bazel aquery --output=jsonproto` into a compile_commands.json for Clang's tools.

usage: compile_commands.py ENVIRONMENT BAZEL_BIN < aquery.json
"""

import json
import sys
from pathlib import Path


def main() -> None:
    environment, generated = sys.argv[1:]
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
        f"-isystem{cuda}/include",
        f"-isystem{cuda}/targets/x86_64-linux/include",
        "-iquote.",
        "-Wthread-safety",
    ]
    commands = {}
    for action in json.load(sys.stdin)["actions"]:
        arguments = action["arguments"]
        source = arguments[arguments.index("-c") + 1]
        if Path(source).exists():
            # The rest are for GCC alone, or name paths in Bazel's sandbox.
            flags = [flag for flag in arguments if flag.startswith(("-std=", "-Wall", "-Wextra"))]
            flags.append("-Wno-missing-field-initializers")
            commands[source] = {
                "directory": str(Path.cwd()),
                "file": source,
                "arguments": [*toolchain, *flags, "-c", source],
            }
    json.dump(list(commands.values()), sys.stdout, indent=1)


if __name__ == "__main__":
    main()
