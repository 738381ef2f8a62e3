"""A fault that has passed is over, and no job waits on another."""

import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch.utils.data

import croupier
import croupier.torch
from conftest import wait_until


@pytest.mark.parametrize("limit", [resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE])
def test_writes_go_on_once_the_system_lets_them(server, client, limit):
    rows = {"x": np.ones((10_000, 100), np.uint8)}
    hasty = croupier.Client(retry_timeout=0.2)
    hasty.append("d", rows)
    job = croupier.Loader("d", 5000, run="job")
    list(job)
    usual = resource.prlimit(server.process.pid, limit)
    resource.prlimit(server.process.pid, limit, (3, usual[1]))
    stored = 1
    with pytest.raises(croupier.UnavailableError, match="cannot use its disk for now"):
        for _ in range(100):
            hasty.append("d", rows)
            stored += 1
    # This append waits until the fault has passed.
    threading.Timer(2, resource.prlimit, (server.process.pid, limit, usual)).start()
    client.append("d", rows)
    assert len(list(job)) == 2
    server.crash()
    assert client.describe("d").samples in (10_000 * (stored + 1), 10_000 * (stored + 2))
    assert "sound" in server.run("verify")


@pytest.mark.usefixtures("each_transport")
def test_an_outage_that_nobody_waited_through_is_no_error(server, client):
    client.append("d", {"x": np.zeros((60_000, 1000), np.uint8)})
    batches = iter(croupier.Loader("d", 100, retry_timeout=2, prefetch=1000))
    first = next(batches)
    server.stop(signal.SIGKILL)
    scores = croupier.Client(retry_timeout=2).score_reporter("d")
    scores.report(first, np.ones(100))
    time.sleep(3)
    server.start()
    server.run("health")
    assert sum(1 for _ in batches) == 599
    scores.flush()
    assert client.scores("d", first.keys).tolist() == [1] * 100


def test_a_first_call_waits_for_a_busy_dataset_as_long_as_any_other(client):
    begun, release = threading.Event(), threading.Event()

    def slow():
        yield from [{"x": np.zeros(1 << 20, np.uint8)}] * 8
        begun.set()
        release.wait(60)

    row = {"x": np.zeros((1, 1 << 20), np.uint8)}
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.append, "d", slow())
        begun.wait(60)
        threading.Timer(3, release.set).start()
        assert croupier.Client(connect_timeout=1).append("d", row).samples == 9
        assert first.result().samples == 8


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.usefixtures("each_transport")
def test_workers_start_while_a_slow_call_is_open(server, client, fill, connected):
    fill(100)
    loader = torch.utils.data.DataLoader(
        croupier.torch.Dataset("d", 50), batch_size=None, num_workers=1
    )
    with client.score_reporter("d") as scores:
        if not connected:
            list(loader)
        server.freeze()
        threading.Timer(4, server.process.send_signal, [signal.SIGCONT]).start()
        scores.report([1], [2.0])
        time.sleep(0.2)
        assert len(list(loader)) == 2
    assert client.scores("d", [1]).tolist() == [2]


@pytest.mark.usefixtures("each_transport")
def test_as_many_ranks_as_the_limit_on_streams_get_through_their_epochs(start_server):
    server = start_server("--max-streams", "8")
    croupier.Client(server.address).append("d", range(64))
    step = threading.Barrier(8)

    def train(rank):
        loader = croupier.Loader("d", 4, rank=rank, world_size=8, server=server.address, run="job")
        return sum(step.wait(60) >= 0 for _ in range(50) for _ in loader)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(train, range(8))) == [100] * 8


def test_a_backlog_of_triggers_holds_up_no_other_pipeline(client):
    strategy = {"name": "NewDataStrategy", "tail_triggers": 0}
    client.append("big", keys=np.arange(500_000))
    client.append("small", keys=[0])
    client.create_pipeline("backlog", "big", strategy, every_samples=1)
    client.create_pipeline("other", "small", strategy, every_samples=2)
    with ThreadPoolExecutor(12) as pool:
        by_hand = [pool.submit(client.trigger, "backlog") for _ in range(12)]
        try:
            wait_until(lambda: client.describe_pipeline("backlog").triggers > 100)
            client.append("small", keys=[1])
            assert client.wait_for_trigger("other", 0, timeout=60).samples == 2
            assert client.trigger("other").trigger == 1
            assert client.select("small", "s", limit=1).samples == 1
            assert not any(call.done() for call in by_hand)
        finally:
            client.delete_pipeline("backlog")


@pytest.mark.parametrize("source", ["d", "pipeline:p"])
def test_the_length_at_a_passs_last_batch_is_that_passs(client, fill, source):
    fill(8)
    client.create_pipeline("p", "d", {"name": "NewDataStrategy"})
    client.trigger("p")
    loader = croupier.Loader(source, 4, run="job", follow=source == "d")
    seen = []
    for batch in loader:
        if batch.step == 0:
            fill(8, first=8)
        seen.append((len(loader), loader.samples))
    client.trigger("p")
    assert seen == [(2, 8), (2, 8)] and (len(loader), loader.samples) == (4, 16)
