"""A job behind nginx, which times out, reloads and restarts."""

import json
import re
import signal
import subprocess
import threading
import time

import pytest

from conftest import ROOT, free_ports, listens, wait_until

pytestmark = pytest.mark.usefixtures("each_transport")


class Nginx:
    """Serves the settings in the docs, but with timeouts of a second."""

    def __init__(self, folder, upstream):
        self.folder, [self.port] = folder, free_ports(1)
        [documented] = re.findall(
            r"```nginx\n(.*?)```", (ROOT / "docs/guides/deploy.md").read_text(), re.S
        )
        documented = documented.replace("127.0.0.1:7451", upstream).replace(" 1d;", " 1s;")
        temporary = "".join(
            f"{kind}_temp_path tmp;"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (folder / "nginx.conf").write_text(
            "daemon off; user root; pid pid; worker_shutdown_timeout 100ms; events {}"
            f"http {{ access_log off; {temporary} "
            f"{documented.replace('127.0.0.1:8451', f'127.0.0.1:{self.port}')} }}"
        )
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            ["nginx", "-p", self.folder, "-c", "nginx.conf", "-e", self.folder / "log"]
        )
        wait_until(lambda: self.process.poll() is not None or listens(self.port))
        assert self.process.poll() is None

    def stop(self):
        self.process.terminate()
        self.process.wait()


@pytest.fixture
def nginx(server, tmp_path):
    proxy = Nginx(tmp_path, server.address)
    server.address = f"127.0.0.1:{proxy.port}"
    yield proxy
    proxy.stop()


def test_a_job_outlives_timeouts_a_reload_and_a_restart(server, nginx):
    server.run("ingest", "d", "--range", 10**9)
    job = ("stream", "d", "--batch-size", 20_000, "--max-steps", 800, "--no-shuffle")

    def freeze():
        server.freeze()
        threading.Timer(3, server.process.send_signal, [signal.SIGCONT]).start()

    faults = {
        1: lambda: time.sleep(2.5),
        150: lambda: (nginx.process.send_signal(signal.SIGHUP), time.sleep(0.7)),
        300: lambda: (nginx.stop(), nginx.start()),
        450: freeze,
    }
    with server.spawn(*job, "--run", "job") as stream:
        for step, line in enumerate(stream.stdout):
            faults.get(step, lambda: None)()
            assert f"[{step * 20_000},{step * 20_000 + 1}," in line
        assert stream.wait() == 0 and step == 799, stream.stderr.read()
    assert "upstream timed out" in (nginx.folder / "log").read_text()


def test_large_appends_and_the_servers_errors_pass_through(server, nginx, write):
    server.run("ingest", "d", write("r", bytes(range(250)) * 40_000), "--record-size", 1000)
    assert server.describe("d")["samples"] == 10_000
    assert "NOT_FOUND" in server.fails("describe", "none")
    strategy = write("s.json", json.dumps({"name": "NewDataStrategy"}))
    server.run("pipeline", "create", "p", "d", "--strategy", strategy)
    assert "DEADLINE_EXCEEDED" in server.fails("pipeline", "wait", "p", "--timeout", 0.3)
