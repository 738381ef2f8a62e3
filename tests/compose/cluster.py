"""deploy/compose.yaml under a project name of its own, and the jobs that run in it."""

import contextlib
import fcntl
import json
import os
import select
import subprocess
import time
import uuid

from conftest import ROOT, wait_until


def docker(*args):
    return subprocess.check_output(["docker", *map(str, args)], text=True, timeout=300).strip()


def await_health(container):
    health = ["docker", "exec", container, "croupier", "health"]
    wait_until(lambda: subprocess.run(health, capture_output=True).returncode == 0, 0.1)


def status_of(container):
    return json.loads(docker("exec", container, "croupier", "status", "--json"))


class Cluster:
    def __init__(self, secrets, *overrides, **variables):
        self.project = f"croupiertest{uuid.uuid4().hex[:8]}"
        self.network = f"{self.project}_default"
        self.command = [*os.environ["CROUPIER_COMPOSE"].split(), "--project-name", self.project]
        for file in (ROOT / "deploy/compose.yaml", *overrides):
            self.command += ["--file", file]
        self.variables = {"SECRETS": secrets, "PORT": 0, "METRICS_PORT": 0, **variables}

    def compose(self, *args, **variables):
        given = {name: str(value) for name, value in (self.variables | variables).items()}
        result = subprocess.run(
            [*self.command, *args],
            env=os.environ | given,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def close(self):
        profiles = ("--profile", "replica", "--profile", "pool")
        self.compose(*profiles, "down", "--volumes", "--timeout", "0")

    def containers(self, service):
        labels = (f"project={self.project}", f"service={service}", "oneoff=False")
        return docker(
            "ps", "-aq", *(f"--filter=label=com.docker.compose.{label}" for label in labels)
        ).split()

    def container(self, service):
        (only,) = self.containers(service)
        return only

    def croupier(self, *args):
        return docker("exec", self.container("server"), "croupier", *args)

    def await_serving(self, service):
        for container in self.containers(service):
            await_health(container)

    @contextlib.contextmanager
    def without(self, container, fault, *names):
        """Takes a container away, and then brings it back under its DNS names."""
        aliases = [f"--alias={name}" for name in names]
        away, back = {
            "kill": (["kill"], ["start"]),
            "stop": (["stop"], ["start"]),
            "pause": (["pause"], ["unpause"]),
            "cut": (
                ["network", "disconnect", self.network],
                ["network", "connect", *aliases, self.network],
            ),
        }[fault]
        docker(*away, container)
        try:
            yield
        finally:
            docker(*back, container)

    def outcome(self, service):
        """Waits for the service to end, and returns its exit status and output."""
        container = self.container(service)
        status = int(docker("wait", container))
        return status, subprocess.check_output(
            ["docker", "logs", container], stderr=subprocess.STDOUT, text=True
        )


class Job:
    """Ranks that get no further than a few steps past what has been taken from them."""

    def __init__(self, cluster, work, ranks=2, **variables):
        self.cluster, self.services = cluster, [f"rank{rank}" for rank in range(ranks)]
        self.lines, self.pipes = [], {}
        for service in self.services:
            path = work / service
            path.unlink(missing_ok=True)
            os.mkfifo(path)
            path.chmod(0o666)
            pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
            self.pipes[pipe] = b""
        variables = {"JOB": uuid.uuid4().hex, "RANKS": ranks, **variables}
        cluster.compose(
            "up", "--detach", "--no-deps", "--force-recreate", *self.services, **variables
        )

    def take(self, steps=10**9, patience=120):
        """Reads until `steps` are done, the ranks end, or none moves for `patience` seconds."""
        moved = time.monotonic()
        while self.pipes and len(self.lines) < steps * len(self.services):
            for pipe in select.select(list(self.pipes), [], [], 0.1)[0]:
                moved, data = time.monotonic(), os.read(pipe, 4096)
                *whole, self.pipes[pipe] = (self.pipes[pipe] + data).split(b"\n")
                self.lines += map(json.loads, whole)
                if not data:
                    del self.pipes[pipe]
                    os.close(pipe)
            if time.monotonic() - moved > patience:
                break
        return len(self.lines) // len(self.services)

    def finish(self):
        """Each rank's batches, in the order that it trained on them."""
        self.take()
        assert not self.pipes, "the job hangs"
        for service in self.services:
            status, output = self.cluster.outcome(service)
            assert status == 0, output
        return sorted(self.lines, key=lambda line: line["rank"])
