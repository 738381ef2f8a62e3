"""croupier-train as its users run it."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from conftest import BIN

ROOT = Path(__file__).parents[2]
BASE = ["--source", "d", "--device", "cpu", "--hidden", 16]
CURVE = [*BASE, "--optimizer", "sgd", "--lr", 0.01, "--validation-source", "d"]
ENDLESS = [*BASE, "--batch-size", 8, "--max-train-steps", 10**9]


def table(rows, seed):
    """Three kinds of animal, each near a point of its own."""
    rng = random.Random(seed)
    kinds = [rng.randrange(3) for _ in range(rows)]
    lines = [
        f"{('cat', 'dog', 'owl')[k]},{rng.gauss(k, 0.2)},{rng.gauss(k % 2, 0.2)}" for k in kinds
    ]
    return "\n".join(["kind,x,y", *lines])


class Trainer:
    def __init__(self, server, folder):
        self.server, self.metrics, self.started = server, folder / "metrics", []

    def start(self, *flags, launcher=(), **variables):
        command = [*launcher, BIN / "croupier-train", "--metrics", self.metrics, *flags]
        environment = {**os.environ, "CROUPIER_SERVER": self.server.address, **variables}
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        self.started.append(subprocess.Popen(map(str, command), env=environment, **pipes))
        return self.started[-1]

    def run(self, *flags, **options):
        status, errors = finish(self.start(*flags, **options))
        assert status == 0, errors
        return self.lines()

    def fails(self, *flags, **options):
        status, errors = finish(self.start(*flags, **options))
        assert status > 0
        return errors

    def lines(self):
        text = self.metrics.read_text() if self.metrics.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def await_step(self, process, step):
        while not any(line["step"] >= step for line in self.lines()):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)


def finish(process):
    errors = process.communicate(timeout=600)[1]
    return process.returncode, errors


def ranks_of(launcher):
    return [
        *map(int, Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split())
    ]


def same_curve(lines, expected):
    assert [line["step"] for line in lines] == [line["step"] for line in expected]
    for key, tolerance in [("loss", 1e-4), ("validation_accuracy", 0.002)]:
        ours, theirs = ([line.get(key, -1) for line in each] for each in (lines, expected))
        assert ours == pytest.approx(theirs, abs=tolerance)


@pytest.fixture
def trainer(server, write, tmp_path):
    server.run("ingest", "d", write("d.csv", table(1001, 1)), "--label-column", "kind")
    trainer = Trainer(server, tmp_path)
    yield trainer
    for process in trainer.started:
        process.kill()
        process.communicate()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


@pytest.mark.skipif(
    not os.environ.get("FASHION_MNIST"), reason="Fashion-MNIST could not be fetched"
)
@pytest.mark.skipif("dist-" in str(BIN), reason="it takes many minutes under a sanitizer")
@pytest.mark.parametrize("ranks", [1, 2])
def test_the_mlp_reaches_87_percent_on_fashion_mnist(server, trainer, ranks):
    folder = Path(os.environ["FASHION_MNIST"])
    for name in ("train", "t10k"):
        labels = ["--labels-file", folder / f"{name}-labels-idx1-ubyte.gz"]
        server.run("ingest", name, folder / f"{name}-images-idx3-ubyte.gz", *labels)
    flags = ["--source", "train", "--validation-source", "t10k", "--num-epochs", 5]
    last = trainer.run(*flags, "--batch-size", 128 // ranks, "--nproc", ranks)[-1]
    assert last["validation_accuracy"] >= 0.87 and last["validation_samples"] == 10_000


def test_text_labels_are_matched_by_name_in_validation(server, trainer, write):
    server.run("ingest", "v", write("v.csv", table(300, 5)), "--label-column", "kind")
    assert server.describe("v")["label_names"] != server.describe("d")["label_names"]
    flags = ["--source", "d", "--validation-source", "v", "--model", "linear", "--lr", 0.1]
    assert trainer.run(*flags, "--batch-size", 50)[-1]["validation_accuracy"] > 0.95


def test_without_a_shuffle_every_epoch_has_the_same_batches(trainer):
    flags = [*BASE, "--lr", 1e-12, "--batch-size", 143, "--num-epochs", 2, "--log-every-n-steps", 1]
    for more, same in [([], False), (["--no-shuffle"], True)]:
        losses = [line["loss"] for line in trainer.run(*flags, *more)]
        assert len(losses) == 14
        assert (losses[:7] == pytest.approx(losses[7:], abs=1e-6)) == same


def test_every_launcher_gives_the_same_curve(trainer):
    flags = [*CURVE, "--num-epochs", 2, "--log-every-n-steps", 1]
    expected = trainer.run(*flags, "--batch-size", 64)
    same_curve(trainer.run(*flags, "--batch-size", 16, "--update-freq", 2, "--nproc", 2), expected)
    flags += ["--batch-size", 32]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    static = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    same_curve(trainer.run(*flags, launcher=torchrun + static), expected)
    for rank, size in [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ]:
        place = {"MASTER_ADDR": "localhost", "MASTER_PORT": free_port(), size: "2"}
        ranks = [trainer.start(*flags, **place, **{rank: number}) for number in "10"]
        assert [finish(process) for process in ranks] == [(0, "")] * 2
        same_curve(trainer.lines(), expected)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_job_resumes_on_another_world_size(trainer, tmp_path, how):
    flags = [*CURVE, "--max-train-steps", 3000, "--log-every-n-steps", 7]
    flags += ["--validation-every-n-epochs", 9]
    expected = trainer.run(*flags, "--batch-size", 48)
    trainer.metrics.unlink()
    flags += ["--checkpoint-dir", tmp_path / "saved"]
    periodic = ["--checkpoint-every-n-steps", 100] * (how == signal.SIGKILL)
    job = trainer.start(*flags, *periodic, "--batch-size", 24, "--nproc", 2)
    trainer.await_step(job, 150)
    job.send_signal(how)
    assert finish(job)[0] == {signal.SIGKILL: -9, signal.SIGTERM: 143}[how]
    before = trainer.lines()
    assert before[-1]["step"] < 3000
    lines = trainer.run(*flags, "--batch-size", 16, "--nproc", 3)
    same_curve(lines, expected)
    # The rates show that these lines were kept, and not made again.
    assert lines[:10] == before[:10]
    assert trainer.run(*flags, "--batch-size", 48) == lines


@pytest.mark.parametrize("victim", [0, 1])
@pytest.mark.parametrize("how, message", [("SIGKILL", "was lost"), ("SIGSTOP", "did not come")])
def test_a_lost_or_frozen_rank_ends_the_others(trainer, victim, how, message):
    place = {"WORLD_SIZE": "3", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    ranks = [trainer.start(*ENDLESS, "--timeout", 4, RANK=str(rank), **place) for rank in range(3)]
    trainer.await_step(ranks[0], 1)
    ranks.pop(victim).send_signal(getattr(signal, how))
    for status, errors in map(finish, ranks):
        assert status == 1 and f"rank {victim} {message}" in errors


def test_nproc_reports_a_killed_rank_and_leaves_none_behind(trainer):
    job = trainer.start(*ENDLESS, "--nproc", 3)
    trainer.await_step(job, 1)
    os.kill(ranks_of(job)[1], signal.SIGKILL)
    status, errors = finish(job)
    assert status == 1 and "rank 1 was ended by signal 9" in errors and "rank 1 was lost" in errors


def test_training_goes_on_through_a_crash_of_the_server(server, trainer):
    flags = [*CURVE, "--max-train-steps", 3000, "--batch-size", 16, "--nproc", 2]
    expected = trainer.run(*flags)
    trainer.metrics.unlink()
    job = trainer.start(*flags)
    trainer.await_step(job, 1)
    server.crash()
    assert finish(job) == (0, "")
    same_curve(trainer.lines(), expected)


def test_sigterm_saves_though_the_server_is_gone(server, trainer, tmp_path):
    flags = [*CURVE, "--batch-size", 8, "--lr-schedule", "constant", "--warmup-steps", 0]
    flags += ["--checkpoint-dir", tmp_path / "saved"]
    job = trainer.start(*flags, "--max-train-steps", 10**9)
    trainer.await_step(job, 1)
    server.stop(signal.SIGKILL)
    time.sleep(1)
    job.terminate()
    assert finish(job)[0] != 0
    before = trainer.lines()
    server.start()
    after = trainer.run(*flags, "--max-train-steps", before[-1]["step"] + 200)
    assert after[: len(before)] == before != after


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--source", "nowhere"], "nowhere"),
        (["--source", "keys"], "has no labels"),
        (["--source", "d", "--field", "z"], 'no field "z"'),
        (["--source", "d", "--classes", 2], "has the label 2"),
        (["--source", "d", "--validation-source", "keys"], "has no labels"),
        (["--source", "d", "--validation-every-n-steps", 5], "needs a --validation-source"),
        (["--source", "d", "--lr", "nan"], "--lr nan is out of range"),
        (["--source", "d", "--lr", "0,001"], "not one plain number"),
        (["--source", "d", "--momentum", 0.5], "for --optimizer sgd"),
        (["--source", "d", "--checkpoint-every-n-steps", 5], "needs a --checkpoint-dir"),
        (["--source", "d", "--num-epochs", 1, "--warmup-steps", 200], "the job's 126 steps"),
        (["--source", "d", "--update-freq", 0], "--update-freq 0"),
        (["--source", "d", "--max-train-steps", 5, "--warmup-steps", 6], "includes the warm-up"),
        (["--source", "d", "--checkpoint-dir", "/dev/null/x"], "checkpoint folder"),
        (["--source", "d" * 70_000], "open the data itself"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_cause(server, trainer, flags, message):
    server.run("ingest", "keys", "--range", 5)
    assert message in trainer.fails(*flags, "--batch-size", 4, "--nproc", 2, "--device", "cpu")


def test_cuda_with_no_gpu_is_a_clear_error(trainer):
    flags = ["--source", "d", "--batch-size", 4, "--device", "cuda"]
    assert "--device cuda: there is no GPU" in trainer.fails(*flags, CUDA_VISIBLE_DEVICES="")


@pytest.mark.slow
def test_the_bundle_checks_its_cpu_half_in_a_clean_folder(tmp_path):
    clean = {"PATH": "/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": ""}
    archive = Path(subprocess.check_output([ROOT / "dev", "gpu-bundle"], text=True).strip())
    assert archive.stat().st_size < 60 << 20
    shutil.unpack_archive(archive, tmp_path, filter="data")
    folder = tmp_path / "croupier-gpu"
    files = [*folder.glob("bin/*"), folder / "lib/libcroupier_cuda.so"]
    assert str(ROOT) not in subprocess.check_output(["ldd", *files], text=True, env=clean)
    quick = ["--rounds=1", "--seconds=0.5"]
    output = subprocess.check_output([folder / "check", *quick], text=True, env=clean)
    for part in (
        "[  PASSED  ] 1 test",
        "[  SKIPPED ] 4",
        "validation accuracy",
        "bare pinned copy",
    ):
        assert part in output


def test_ranks_follow_a_pipeline_and_resume_it(trainer, server, write, tmp_path):
    strategy = write("new.json", '{"name": "NewDataStrategy", "tail_triggers": 0}')
    server.run("pipeline", "create", "p", "d", "--strategy", strategy)
    flags = ("--source", "pipeline:p", "--device", "cpu", "--validation-source", "d")
    flags += ("--checkpoint-dir", tmp_path / "saved", "--record", tmp_path / "record{rank}")

    def arrive(rows):
        server.run("ingest", "d", write("more.csv", table(rows, 2)), "--label-column", "kind")
        server.run("pipeline", "trigger", "p")

    job = trainer.start(*flags, "--batch-size", 50, "--nproc", 2, "--timeout", 30)
    server.run("pipeline", "trigger", "p")
    trainer.await_step(job, 11)
    server.run("pipeline", "trigger", "p")
    arrive(1500)
    trainer.await_step(job, 26)
    job.terminate()
    assert finish(job) == (143, "")
    arrive(70)
    lines = trainer.run(*flags, "--batch-size", 100, "--num-epochs", 4)
    assert [line["step"] for line in lines if "validation_accuracy" in line] == [11, 26, 27]

    epochs = {}
    for record in tmp_path.glob("record?"):
        for line in map(json.loads, record.read_text().splitlines()):
            epochs.setdefault(line["epoch"], []).extend(
                line["keys"][: len(line["keys"]) - line["padding"]]
            )
    assert {epoch: sorted(keys) for epoch, keys in epochs.items()} == {
        0: list(range(1001)),
        2: list(range(1001, 2501)),
        3: list(range(2501, 2571)),
    }


def test_a_follower_passes_over_what_has_expired(trainer, server, write, tmp_path):
    strategy = write("all.json", '{"name": "NewDataStrategy"}')
    server.run("pipeline", "create", "p", "d", "--strategy", strategy, "--keep", 1)
    flags = ("--source", "pipeline:p", "--device", "cpu", "--batch-size", 2000)
    flags += ("--checkpoint-dir", tmp_path / "saved")
    for step in (1, 2):
        for _ in range(3):
            server.run("pipeline", "trigger", "p")
        last = trainer.run(*flags, "--max-train-steps", step)[-1]
        assert (last["step"], last["epoch"]) == (step, 3 * step - 1)
