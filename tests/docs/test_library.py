"""The C++ client as dist/ ships it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_example_builds_outside_the_checkout_as_the_docs_say(server, tmp_path):
    for part in ("include", "lib"):
        shutil.copytree(ROOT / "dist" / part, tmp_path / "dist" / part)
    shutil.copy(ROOT / "examples/read.cc", tmp_path)
    command = re.search(
        r"^g\+\+ .*", (ROOT / "docs/reference/client.md").read_text(), re.MULTILINE
    )[0]
    # A bare machine has no compiler of its own.
    compiler = shutil.which("g++") or ROOT / ".dev/envs/build/bin/x86_64-conda-linux-gnu-g++"
    subprocess.check_call(command.replace("g++", f"'{compiler}'", 1), shell=True, cwd=tmp_path)
    environment = {**os.environ, "CROUPIER_SERVER": server.address}
    output = subprocess.check_output([tmp_path / "read"], env=environment, text=True)
    lines = server.stream("points", "--batch-size", 4)
    assert output.splitlines() == [
        f"step {line['step']}: key {key} is {key / 2:g}" for line in lines for key in line["keys"]
    ]
