"""Real servers and the real command line, from the folder that ./dev test names."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BIN = Path(os.environ.get("CROUPIER_BIN", ROOT / "dist/bin"))


class Server:
    """A croupier-server, and the commands that talk to it."""

    def __init__(self, data, *flags, listen="127.0.0.1:0", wrapper=()):
        self.data, self.flags, self.address = data, flags, listen
        # These flags are given to every command.
        self.credentials = []
        # This command, if there is one, runs the server.
        self.wrapper = wrapper
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [
                *self.wrapper,
                BIN / "croupier-server",
                "--data",
                self.data,
                "--listen",
                self.address,
                *self.flags,
            ],
            stdout=subprocess.PIPE,
            text=True,
        )
        with self.process.stdout as output:
            self.address = output.readline().removeprefix("listening on ").strip()
            if "--metrics" in self.flags:
                self.metrics_url = output.readline().removeprefix("metrics on ").strip()
        assert self.address, "the server did not start"

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(timeout=60)

    def freeze(self):
        """Suspends the server, and waits, since some threads may answer just after the signal."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def crash(self):
        self.stop(signal.SIGKILL)
        self.start()

    def usage(self, file, key):
        """Returns a number from one of the process's files in /proc."""
        lines = Path(f"/proc/{self.process.pid}/{file}").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(key + ":"))

    def spawn(self, *args):
        return subprocess.Popen(
            [BIN / "croupier", *map(str, args), "--server", self.address, *self.credentials],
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


@pytest.fixture(params=["auto", "grpc"])
def each_transport(request, monkeypatch):
    """Runs a test twice: its clients use shared memory, and then gRPC alone."""
    monkeypatch.setenv("CROUPIER_TRANSPORT", request.param)


@pytest.fixture
def write(tmp_path):
    def write(name, contents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write


def keys_of(lines):
    return [key for line in lines for key in line["keys"]]


def wait_until(condition, interval=0.002):
    """Polls the condition, and returns its first true value."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(interval)
    return value


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run_server(*flags):
    """A croupier-server that ends by itself."""
    command = [BIN / "croupier-server", *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env={})


def refusal(*flags):
    result = run_server(*flags)
    assert result.returncode > 0
    return result.stderr


def make_secrets(folder, *names):
    subprocess.check_call([ROOT / "deploy/make_secrets.sh", folder, *names])
    return folder


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    return make_secrets(tmp_path_factory.mktemp("secrets") / "made", "pool")


@pytest.fixture
def secure_server(start_server, secrets):
    """A server with mutual TLS and tokens. Its commands have the token for writing."""
    server = start_server(
        *("--tls-cert", secrets / "server.pem", "--tls-key", secrets / "server.key"),
        *("--tls-client-ca", secrets / "ca.pem"),
        *("--read-tokens", secrets / "read-token", "--write-tokens", secrets / "write-token"),
    )
    server.credentials = [
        *("--tls-ca", secrets / "ca.pem"),
        *("--tls-cert", secrets / "client.pem", "--tls-key", secrets / "client.key"),
        *("--token-file", secrets / "write-token"),
    ]
    return server


def exit_count(share=0.1):
    """`./dev stress` sets the number of exits, of which a test takes its share."""
    return max(4, int(share * int(os.environ.get("CROUPIER_EXITS", 0))))


def exit_cleanly(command, server, share=0.1):
    """Runs a client of a secure server again and again, several at a time."""
    environment = {**os.environ, "CROUPIER_SERVER": server.address}
    for flag, value in zip(server.credentials[::2], server.credentials[1::2], strict=True):
        environment["CROUPIER" + flag[1:].upper().replace("-", "_")] = str(value)

    def run(_):
        return subprocess.run(command, env=environment, capture_output=True, timeout=300)

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(run, range(exit_count(share))))
    assert [(result.returncode, result.stderr) for result in results if result.returncode] == []
    print(f"result: {len(results)} clean exits of {Path(command[0]).name}")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A $CROUPIER_HOME. The servers in it, and in folders whose names start alike, are stopped."""
    monkeypatch.setenv("CROUPIER_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    for each in tmp_path.glob("home*"):
        environment = {**os.environ, "CROUPIER_HOME": str(each)}
        subprocess.check_call([BIN / "croupier", "local", "stop"], env=environment)
