"""The README's walks, run as they are written."""

import json
import os
import re
import subprocess
from pathlib import Path

from conftest import BIN

README = (Path(__file__).parents[2] / "README.md").read_text()


def walk(heading, server):
    """The output of each command under a heading, against this test's server."""
    section = README.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)).replace("\\\n", "")
    return [
        subprocess.check_output(
            command.replace("127.0.0.1:7451", server.address).replace("dist/bin", f"'{BIN}'"),
            shell=True,
            text=True,
            env={**os.environ, "CROUPIER_SERVER": server.address},
        )
        for command in script.splitlines()
        if "croupier-server" not in command
    ]


def test_grpcurl_lists_describes_and_streams_what_the_cli_does(server):
    printed = walk("From the command line and C++", server)[-1]
    assert printed.splitlines()[0] in README
    services, health, sources, description, stream = walk("With grpcurl", server)
    assert "croupier.v1.Croupier" in services.split()
    assert json.loads(health) == {"status": "SERVING"}
    assert [source["name"] for source in json.loads(sources)["sources"]] == ["numbers"]
    assert json.loads(description)["samples"] == "1000"

    header, *frames = json.loads("[" + stream.replace("}\n{", "},{") + "]")
    lines = [json.loads(line) for line in printed.splitlines()]
    assert header["header"]["steps"] == "125"
    assert [[int(key) for key in frame["samples"]["keys"]] for frame in frames] == [
        line["keys"] for line in lines
    ]
    assert frames[-1]["cursor"] == lines[-1]["cursor"]
