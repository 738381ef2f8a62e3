"""The batch scripts of deploy/slurm, on Debian's Slurm with three nodes."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import croupier
from conftest import ROOT, wait_until
from python.guides import BLOCK, newcomers_environment
from python.helpers import JOBS

from . import slurm

pytestmark = pytest.mark.slow

# An epoch has 11 steps, and the last one is not full.
SAMPLES, GLOBAL_BATCH, EPOCHS = 2500, 240, 3
FILES = "my data/part *.parquet"
ENDS = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL")


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    if reason := slurm.obstacle():
        pytest.skip(reason)
    environment = newcomers_environment() | {"OMP_NUM_THREADS": "1"}
    with slurm.running(tmp_path_factory.mktemp("slurm"), environment) as cluster:
        yield cluster


@pytest.fixture
def work(tmp_path):
    """The folder that jobs are submitted from. A shell would misread its name."""
    folder = tmp_path / "a user's $HOME; and work"
    (folder / "my data").mkdir(parents=True)
    shutil.copytree(ROOT / "deploy/slurm", folder / "deploy/slurm")
    shutil.copy(ROOT / "deploy/make_secrets.sh", folder / "deploy")
    for number, x in enumerate(np.split(np.random.default_rng(0).normal(size=(SAMPLES, 8)), 2)):
        rows = pa.FixedSizeListArray.from_arrays(x.ravel(), 8)
        table = pa.table({"x": rows, "y": x[:, :4].argmax(1)})
        pq.write_table(table, folder / f"my data/part {number}.parquet", row_group_size=100)
    return folder


@pytest.fixture
def cluster(shared_cluster, work):
    """The idle cluster. The test's jobs must leave no server, index or secret behind."""
    shared_cluster.offer(slurm.NODES)
    yield shared_cluster
    shared_cluster.run("scancel", "--user=root")
    wait_until(lambda: not shared_cluster.run("squeue", "--noheader"), 0.2)
    assert shared_cluster.servers() == {}
    assert shared_cluster.scratch_files() == []
    assert [*work.glob(".croupier*")] == []


class Job:
    """A batch script that has been submitted with these arguments."""

    def __init__(self, cluster, work, script, *arguments, options=(), **variables):
        self.cluster, self.work = cluster, work
        command = ["sbatch", "--parsable", *options, f"deploy/slurm/{script}.sh", *arguments]
        self.id = cluster.run(*command, cwd=work, **variables)

    def output(self):
        return (self.work / f"slurm-{self.id}.out").read_text()

    def end(self):
        wait_until(lambda: self.cluster.state(self.id) in ENDS, 0.2)
        return self.cluster.state(self.id)

    def update(self, setting):
        self.cluster.run("scontrol", "update", f"JobId={self.id}", setting)


class Training(Job):
    """The example under a batch script, with pauses after the given steps."""

    def __init__(self, cluster, work, script, pauses, *options, name="my job", flags=()):
        self.folder = work / name
        self.folder.mkdir()
        command = ["python", JOBS / "requeued.py", name, json.dumps(pauses), *flags]
        command += ["--checkpoint", f"{name}/the model.pt", "--epochs", EPOCHS]
        arguments = {
            "local": [*command, "--files", FILES],
            "pool": ["my data", FILES, "--label-column", "y", "--", *command],
        }
        super().__init__(cluster, work, script, *arguments[script], options=options)

    def await_pause(self, start, ranks):
        def paused():
            assert self.cluster.state(self.id) not in ENDS, self.output()
            return len([*self.folder.glob(f"paused-{start}-*")]) == ranks

        wait_until(paused, 0.2)

    def go_on(self):
        (self.folder / "go").touch()

    def settings(self):
        return json.loads((self.folder / "settings-0").read_text())

    def notes(self):
        lines = [line for file in self.folder.glob("notes-*") for line in file.open()]
        return sorted(map(json.loads, lines), key=lambda n: (n["start"], n["step"], n["rank"]))

    def steps(self):
        """Returns the epoch and the keys of every step that was trained on, in order of time."""
        steps = {}
        for note in self.notes():
            _, keys = steps.setdefault((note["start"], note["step"]), (note["epoch"], []))
            keys += note["keys"]
        return [*steps.values()]

    def hosts(self, start):
        return sorted({note["host"] for note in self.notes() if note["start"] == start})

    def weights(self):
        return torch.load(self.folder / "the model.pt")["model"]["module.weight"]


@pytest.fixture
def uninterrupted(work, home):
    """The steps and the weights of one process that trains with no Slurm and no break."""
    files = croupier.Files(work / FILES, labels="y")
    loader = croupier.Loader(files, GLOBAL_BATCH, tail="exact", world_size=1)
    torch.manual_seed(0)
    model = torch.nn.Linear(8, 4)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    steps = []
    for epoch in range(EPOCHS):
        for batch in loader:
            steps.append((epoch, batch.keys.tolist()))
            batch = batch.torch()
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(batch["x"].float()), batch.labels).backward()
            optimizer.step()
        seen = [key for each, keys in steps if each == epoch for key in keys]
        assert sorted(seen) == [*range(SAMPLES)]
    return steps, model.weight.detach()


def check_finished(job, steps, weights):
    assert job.end() == "COMPLETED", job.output()
    assert job.steps() == steps
    torch.testing.assert_close(job.weights(), weights, rtol=0, atol=1e-4)


@pytest.mark.parametrize("script", ["local", "pool"])
def test_a_requeued_job_goes_on_at_the_same_place_on_other_nodes(
    cluster, work, uninterrupted, script
):
    cluster.offer(["node1", "node2"])
    job = Training(cluster, work, script, [4, 15], "--nodes=1-3")
    job.await_pause(start=0, ranks=2)
    assert len(cluster.servers()) == 2

    # Slurm itself sends the signal, once the limit is near. The job then waits for nodes.
    cluster.offer([])
    job.update("TimeLimit=3")
    wait_until(lambda: cluster.state(job.id) in ("PENDING", *ENDS), 0.2)
    assert cluster.state(job.id) == "PENDING", job.output()
    assert cluster.servers() == {}
    job.update("TimeLimit=60")
    cluster.offer(slurm.NODES)
    job.await_pause(start=1, ranks=3)
    assert len(cluster.servers()) == 3

    cluster.offer(["node3"])
    cluster.run("scontrol", "requeue", job.id)
    check_finished(job, *uninterrupted)
    assert [*map(job.hosts, range(3))] == [["node1", "node2"], slurm.NODES, ["node3"]]
    assert re.findall(r"(?:from|at) step (\d+)", job.output()) == ["0", "5", "5", "16", "16", "33"]


def test_two_pools_share_nodes_and_not_secrets_and_one_loses_a_server(cluster, work, uninterrupted):
    cluster.offer(["node1", "node2"])
    first = Training(cluster, work, "pool", [0], "--ntasks-per-node=2", name="first")
    second = Training(cluster, work, "pool", [0], name="second")
    first.await_pause(start=0, ranks=4)
    second.await_pause(start=0, ranks=2)
    assert len(cluster.servers()) == 4

    own, other = first.settings(), second.settings()
    assert own["CROUPIER_POOL"] == "1"
    assert Path(own["CROUPIER_TOKEN_FILE"]).parent.stat().st_mode & 0o077 == 0
    for address in own["CROUPIER_SERVER"].split(","):
        health = ["croupier", "health", "--server", address, "--retry-timeout", 1]
        cluster.run(*health, **own)
        for wrong in ({}, other, own | {"CROUPIER_TOKEN_FILE": other["CROUPIER_TOKEN_FILE"]}):
            with pytest.raises(subprocess.CalledProcessError):
                cluster.run(*health, **wrong)
    with pytest.raises(subprocess.CalledProcessError):
        cluster.run("croupier", "delete", "train", **own)

    (replica,) = [
        pid
        for pid, arguments in cluster.servers().items()
        if "--replica-of" in arguments and own["CROUPIER_TLS_CA"] in arguments
    ]
    cluster.run("bash", "-c", f"kill -KILL {replica}")
    for job in (second, first):
        job.go_on()
        check_finished(job, *uninterrupted)


@pytest.mark.parametrize("script", ["local", "pool"])
def test_a_job_that_fails_or_is_cancelled_is_not_requeued(cluster, work, script):
    link = ["my data", FILES, "--"] if script == "pool" else []
    failing = Job(cluster, work, script, *link, "sh", "-c", "exit 3")
    assert failing.end() == "FAILED"
    assert re.search(
        r"Restarts=0 .*ExitCode=3:0", cluster.run("scontrol", "show", "job", failing.id)
    )

    cancelled = Job(cluster, work, script, *link, "sh", "-c", "touch started; exec sleep infinity")
    wait_until((work / "started").exists, 0.2)
    cluster.run("scancel", cancelled.id)
    assert cancelled.end() == "CANCELLED"


def test_a_job_that_cannot_start_says_why(cluster, work):
    def failure(*arguments, **variables):
        job = Job(cluster, work, *arguments, **variables)
        assert job.end() == "FAILED"
        return job.output()

    assert "usage: " in failure("local")
    assert "usage: " in failure("pool", "my data", FILES, "true")
    assert "absent.parquet" in failure("pool", "my data", "my data/absent.parquet", "--", "true")
    assert "did not start" in failure(
        "pool", "my data", FILES, "--", "true", CROUPIER_POOL_CACHE="x"
    )
    assert "did not start" in failure("local", "true", CROUPIER_LOCAL_CACHE="x")


def test_the_guide_runs_as_it_is_written(cluster, work):
    (work / "examples").symlink_to(ROOT / "examples")
    blocks = [*BLOCK.finditer((ROOT / "docs/guides/slurm.md").read_text())]
    assert blocks
    for block in blocks:
        assert block["language"] == "sh"
        printed = cluster.run("bash", "-ec", f"exec 2>&1\n{block['code']}", cwd=work)
        assert printed == (block["shown"] or "").strip()
