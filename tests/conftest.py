"""Real servers and the real command line, from the folder that ./dev test names."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

BIN = Path(os.environ.get("CROUPIER_BIN", Path(__file__).parent.parent / "dist/bin"))


class Server:
    """A croupier-server, and the commands that talk to it."""

    def __init__(self, data, *flags, listen="127.0.0.1:0"):
        self.data, self.flags, self.address = data, flags, listen
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [BIN / "croupier-server", "--data", self.data, "--listen", self.address, *self.flags],
            stdout=subprocess.PIPE,
            text=True,
        )
        with self.process.stdout as output:
            self.address = output.readline().removeprefix("listening on ").strip()
        assert self.address, "the server did not start"

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(timeout=60)

    def crash(self):
        self.stop(signal.SIGKILL)
        self.start()

    def spawn(self, *args):
        return subprocess.Popen(
            [BIN / "croupier", *map(str, args), "--server", self.address],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *args):
        process = self.spawn(*args)
        output, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors
        return output

    def fails(self, *args):
        """The message of a command that must fail, and print no result."""
        process = self.spawn(*args)
        output, errors = process.communicate(timeout=300)
        assert process.returncode > 0 and not output, (output, errors)
        return errors

    def stream(self, *args):
        return [json.loads(line) for line in self.run("stream", *args).splitlines()]

    def describe(self, source):
        return json.loads(self.run("describe", source, "--json"))

    def names(self):
        return [source["name"] for source in json.loads(self.run("list", "--json"))]

    def dump(self, source):
        """All of a small source, in order of ingest."""
        return self.stream(source, "--batch-size", 10**6, "--no-shuffle", "--all-fields")[0]


@pytest.fixture
def start_server(tmp_path):
    started = []

    def start(*flags, data="data", **options):
        started.append(Server(tmp_path / data, *flags, **options))
        return started[-1]

    yield start
    # A sanitizer's report shows in the exit status.
    assert all(server.stop() == 0 for server in started if server.process.returncode is None)


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def write(tmp_path):
    def write(name, contents):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write


def keys_of(lines):
    return [key for line in lines for key in line["keys"]]
