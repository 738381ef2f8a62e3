"""Puts the C++ client in FOLDER/lib and FOLDER/include, with all that a program of it needs.

usage: install_library.py FOLDER ENVIRONMENT FILE...

The files are the shared library and its headers, as Bazel names them.
"""

import re
import sys
from pathlib import Path

from install import install, libraries, mirror

# The client's headers use these, so a program includes and links them too.
HEADERS = ["absl/**/*", "google/protobuf/**/*", "utf8_*.h"]
LIBRARIES = ("libabsl_", "libprotobuf", "libutf8_", "libstdc++", "libgcc_s")

# Programs may include a header by any path that a release has installed it at.
MOVED = {
    "client/connection": "addresses call channels connection exchange grpc_call peers retrier "
    "transport",
    "client/stream": "prefetcher reporter stream_request worker_stream",
    "samples": "block buffer_pool",
}


def main() -> None:
    folder, environment, *files = map(Path, sys.argv[1:])
    [client] = [file for file in files if file.suffix != ".h"]
    needed = sorted(libraries(client, environment.resolve()))
    for library in [*needed, client]:
        install(library, folder / "lib")
    # A linker script, so that -lcroupier is all that a program has to say.
    public = " ".join(file.name for file in needed if file.name.startswith(LIBRARIES))
    (folder / "lib/libcroupier.so").write_text(f"INPUT({client.name} AS_NEEDED({public}))\n")

    include = environment / "include"
    theirs = [file for pattern in HEADERS for file in include.glob(pattern) if file.is_file()]
    headers = {file.relative_to(include): file for file in theirs}
    for file in files:
        if file != client:
            headers[Path(re.sub(r".*/execroot/\w+/(bazel-out/[^/]+/bin/)?", "", str(file)))] = file
    mirror(headers, folder / "include", ["*.h", "*.inc"])
    for home, names in MOVED.items():
        for name in names.split():
            (folder / f"include/client/{name}.h").write_text(f'#include "{home}/{name}.h"\n')


if __name__ == "__main__":
    main()
