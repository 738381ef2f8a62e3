"""Runs a guide as it is written, and checks the output that it shows.

A `python` block is saved under the file name that ends the sentence above it. An `sh` block is run,
and must print what the `text` block after it shows, or nothing if there is no such block.
"""

import contextlib
import os
import re
import shlex
import sys
from pathlib import Path

import croupier
from conftest import BIN

from .helpers import ROOT, run, started

BLOCK = re.compile(
    r"(?:`(?P<file>[\w.]+)`:\n\n)?```(?P<language>\w*)\n(?P<code>.*?)```\n"
    r"(?:\n```text\n(?P<shown>.*?)```\n)?",
    re.DOTALL,
)
DEFAULT_ADDRESS = "127.0.0.1:7451"


def newcomers_environment():
    """Returns an environment with the programs on PATH, and no launcher's or client's settings."""
    programs = [BIN.resolve(), Path(sys.executable).parent, os.environ["PATH"]]
    return {
        "PATH": os.pathsep.join(map(str, programs)),
        "PYTHONPATH": str(Path(croupier.__file__).parents[1].resolve()),
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def run_guide(page, tmp_path, **variables):
    """Runs docs/guides/PAGE in the folder, with these variables added to the environment."""
    page = (ROOT / "docs/guides" / page).read_text()
    environment = newcomers_environment() | variables
    shown, printed = [], []
    with contextlib.ExitStack() as servers:
        for block in BLOCK.finditer(page):
            code = block["code"]
            if block["language"] == "python":
                (tmp_path / block["file"]).write_text(code)
                continue
            assert block["language"] == "sh", f"this block is neither run nor checked:\n{code}"
            if code.startswith("croupier-server"):
                command = [*shlex.split(code), "--listen", "127.0.0.1:0"]
                server = servers.enter_context(started(command, cwd=tmp_path, env=environment))
                line = server.stdout.readline()
                assert line, server.stderr.read()
                address = environment["CROUPIER_SERVER"] = line.split()[-1]
                output = line.replace(address, DEFAULT_ADDRESS)
            else:
                # A reader sees warnings too, so they count as output.
                output = run(["bash", "-ec", f"exec 2>&1\n{code}"], cwd=tmp_path, env=environment)
            shown.append((code, block["shown"] or ""))
            printed.append((code, output))
    assert shown and printed == shown, (printed, shown)
