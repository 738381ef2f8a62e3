"""The server's cost for each operation, among 1 and 10 times as much of everything else."""

import os
import time
from pathlib import Path

import numpy as np
import pytest

import croupier

pytestmark = pytest.mark.scale

NEW_DATA = {"name": "NewDataStrategy", "tail_triggers": 0}
ROWS = {"x": np.zeros((10, 16), np.uint8)}
REPEATS = 100


def cpu_seconds(server):
    tasks = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def first_batch(source, **options):
    batches = iter(croupier.Loader(source, 1, **options))
    next(batches)
    return batches


# Each function makes `times` as much of one thing, and returns the operations that could suffer.


def datasets(client, times):
    for i in range(100 * times):
        client.append(f"d{i}", ROWS)
    return {
        "create": lambda i: client.append(f"new{i}", ROWS),
        "append": lambda i: client.append("d1", ROWS),
        "get": lambda i: client.get(f"d{i}", [0]),
        "select": lambda i: client.select(f"d{i}", f"s{i}", limit=5),
        "delete": lambda i: client.delete(f"d{i}", force=True),
    }


def partitions(client, times):
    client.append("d", {"x": ["text"] * 40_000 * times}, partition_samples=2)
    client.select("d", "half", ratio=0.5)
    return {
        "open": lambda i: first_batch("d", run="d", world_size=101, rank=i),
        "open a selection": lambda i: first_batch("half", run="half", world_size=101, rank=i),
        "get": lambda i: client.get("d", [i * 300]),
        "score": lambda i: client.report_scores("d", [i * 300], [1]),
        "append": lambda i: client.append("d", {"x": ["more"]}),
    }


def runs(client, times):
    client.append("d", range(10))
    long = croupier.Loader("d", 10, run="long")
    for i in range(300 * times):
        first_batch("d", run=f"run{i}")
        list(long)
    return {
        "start": lambda i: first_batch("d", run=f"new{i}"),
        "next epoch": lambda i: list(long),
        "replay": lambda i: client.replay("long", long.epoch - 1 - i),
        "skip": lambda i: long.skip(1),
        "delete": lambda i: client.delete_run(f"new{i}"),
    }


def triggers(client, times):
    client.append("d", keys=np.arange(300 * times))
    client.create_pipeline("p", "d", NEW_DATA, every_samples=1)
    client.wait_for_trigger("p", 300 * times - 1)

    def fire(i):
        client.append("d", keys=[-1 - i])
        client.wait_for_trigger("p", 300 * times + i)

    return {"fire": fire, "follow": lambda i: first_batch("pipeline:p")}


def pipelines(client, times):
    client.append("d", keys=[0])
    for i in range(100 * times):
        client.create_pipeline(i, f"d{i}", NEW_DATA, every_samples=10)
    return {
        "append elsewhere": lambda i: client.append("d", keys=[1 + i]),
        "trigger": client.trigger,
        "delete": client.delete_pipeline,
    }


def sources(client, times):
    for i in range(50 * times):
        client.append(f"d{i}", {"x": np.zeros((1000, 16), np.uint8)})
    client.mix("m", {f"d{i}": 1 for i in range(50 * times)}, 10**9)
    held = [first_batch("m", world_size=101, rank=100, prefetch=0)]
    return {"open": lambda i: held.append(first_batch("m", world_size=101, rank=i, prefetch=0))}


def streams(client, times):
    client.append("d", {"x": np.zeros((20_000, 16), np.uint8)})
    held = [first_batch("d", world_size=1000, rank=i, prefetch=0) for i in range(80 * times)]
    return {
        "open": lambda i: held and first_batch("d", world_size=1000, rank=i),
        "get": lambda i: client.get("d", [i]),
    }


def measure(server, make, times):
    """Returns each operation's CPU seconds and bytes written, and the memory and descriptors."""
    empty = server.usage("status", "VmRSS")
    costs, operations = {}, make(croupier.Client(), times)
    for name, operation in operations.items():
        # Compactions and read-ahead that are still running are no cost of this operation.
        while True:
            cpu = cpu_seconds(server)
            time.sleep(0.3)
            if cpu_seconds(server) - cpu < 0.01:
                break
        cpu, written = cpu_seconds(server), server.usage("io", "wchar")
        for i in range(REPEATS):
            operation(i)
        costs[name] = (
            (cpu_seconds(server) - cpu) / REPEATS,
            (server.usage("io", "wchar") - written) / REPEATS,
        )
    descriptors = len(os.listdir(f"/proc/{server.process.pid}/fd"))
    return costs, (server.usage("status", "VmHWM") - empty) / 1024, descriptors


@pytest.mark.parametrize(
    "make", [datasets, partitions, runs, triggers, pipelines, sources, streams]
)
def test_costs_grow_no_faster_than_the_job(start_server, monkeypatch, make):
    results = []
    for times in (1, 10):
        server = start_server(data=f"data{times}")
        monkeypatch.setenv("CROUPIER_SERVER", server.address)
        results.append(measure(server, make, times))
    (small, memory, files), (large, more_memory, more_files) = results
    what = make.__name__
    print(
        f"\nresult: {what}: {memory:.0f} to {more_memory:.0f} MiB, "
        f"{files} to {more_files} descriptors"
    )
    for name, (cpu, written) in small.items():
        print(
            f"result: {what}, {name}: {cpu * 1000:.2f} to {large[name][0] * 1000:.2f} ms, "
            f"{written:.0f} to {large[name][1]:.0f} bytes written"
        )
    assert more_memory < 10 * memory + 20 and more_files < 10 * files
    for name, (cpu, written) in small.items():
        # A stream has to meet each source and partition. Nothing else needs what was added.
        most = 10 if make in (sources, partitions) and name.startswith("open") else 3
        assert large[name][0] < most * cpu + 0.0005, name
        assert large[name][1] < 3 * written + 1000, name
