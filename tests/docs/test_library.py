"""The C++ client as dist/ ships it."""

import os
import re
import shutil
import subprocess

import pytest

from conftest import ROOT, exit_cleanly

# A program may include any header that a release has installed.
RELEASED_HEADERS = {
    "base": "bytes fingerprint grpc_status limits names secrets small_file status text",
    "client": "addresses appender batch block buffer_pool call channels client connection exchange "
    "fork grpc_call interrupt launcher options peers prefetcher reader reporter retrier "
    "score_reporter stream_request transport worker_stream",
    "order": "cursor deal request shuffle",
    "proto": "croupier.pb cursor.pb history.pb samples.pb selector.pb",
    "samples": "pieces schema",
}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example, built outside the checkout as the docs say, with every released header."""
    tmp_path = tmp_path_factory.mktemp("library")
    for part in ("include", "lib"):
        shutil.copytree(ROOT / "dist" / part, tmp_path / "dist" / part)
    headers = {
        f"{folder}/{name}.h" for folder, names in RELEASED_HEADERS.items() for name in names.split()
    }
    assert [name for name in headers if not (tmp_path / "dist/include" / name).exists()] == []
    # Only a program that brings its own gRPC can include this one.
    headers.remove("base/grpc_status.h")
    includes = "".join(f'#include "{name}"\n' for name in sorted(headers))
    (tmp_path / "read.cc").write_text((ROOT / "examples/read.cc").read_text() + includes)
    command = re.search(
        r"^g\+\+ .*", (ROOT / "docs/reference/client.md").read_text(), re.MULTILINE
    )[0]
    # A bare machine has no compiler of its own.
    compiler = shutil.which("g++") or ROOT / ".dev/envs/build/bin/x86_64-conda-linux-gnu-g++"
    subprocess.check_call(command.replace("g++", f"'{compiler}'", 1), shell=True, cwd=tmp_path)
    return tmp_path / "read"


def test_the_example_reads_what_the_command_line_does(server, example):
    environment = {**os.environ, "CROUPIER_SERVER": server.address}
    output = subprocess.check_output([example], env=environment, text=True)
    lines = server.stream("points", "--batch-size", 4)
    assert output.splitlines() == [
        f"step {line['step']}: key {key} is {key / 2:g}" for line in lines for key in line["keys"]
    ]


@pytest.mark.exits
def test_the_example_exits_cleanly_under_tls(secure_server, example):
    exit_cleanly([example], secure_server)
