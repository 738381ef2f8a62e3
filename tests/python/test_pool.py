"""A pool of a primary and three replicas gives what one server gives."""

import contextlib
import functools
import itertools
import os
import random
import shutil
import signal
import socket
import threading
import time

import numpy as np
import pytest
from torch.utils.data import DataLoader

import croupier
import limited_store
import s3_store
from conftest import Server
from croupier.torch import Dataset

from .helpers import run, script

SOURCES = [
    *("d", "range", "linked", "large_rows", "selection", "annotation", "packs", "buckets"),
    *("mixture", "mixed_buckets", "pipeline:p"),
]


def make_sources(client, folder):
    rng = np.random.default_rng(0)
    for name, first in [("d", 0), ("e", 1000)]:
        keys = np.arange(first, first + 600)
        tokens = [rng.integers(0, 99, rng.integers(1, 30), np.int32) for _ in keys]
        data = {"tokens": tokens, "x": np.stack([keys, -keys], 1)}
        client.append(name, data, keys=keys, labels=keys % 5, partition_samples=7)
        client.bucket(name, f"{name}_buckets", field="tokens", budget=64)
    lines = "".join(f'{{"n": {n}, "text": "{"ab" * (n % 9)}"}}\n' for n in range(400))
    (folder / "rows.jsonl").write_text(lines)
    client.link("linked", folder / "rows.jsonl", partition_samples=9)
    np.save(folder / "rows.npy", rng.integers(0, 255, (60, 70_000), np.uint8))
    client.link("large_rows", folder / "rows.npy", partition_samples=4)
    client.select("d", "selection", labels=[1, 3])
    client.annotate("d", "annotation", {"score": [0.5, 1.0]}, keys=[3, 4], labels=[0, 0])
    client.pack("d", "packs", field="tokens", length=32)
    client.bucket("d", "buckets", field="tokens", budget=100)
    client.mix("mixture", {"d": 3, "e": 1, "selection": 2}, 900)
    client.mix("mixed_buckets", {"d_buckets": 1, "e_buckets": 2}, 200)
    client.create_pipeline("p", "d", {"name": "NewDataStrategy"}, epochs=2)
    client.trigger("p")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder with the linked files, and a data folder that has every kind of source."""
    folder = tmp_path_factory.mktemp("pool")
    server = Server(folder / "data", "--link-root", folder)
    try:
        make_sources(croupier.Client(server.address), folder)
        server.run("ingest", "range", "--range", 200_000, "--partition-samples", 999)
    finally:
        server.stop()
    return folder


@pytest.fixture
def start_copy(data, start_server, tmp_path):
    numbers = itertools.count()

    def start(*flags):
        name = f"copy{next(numbers)}"
        shutil.copytree(data / "data", tmp_path / name)
        return start_server("--link-root", data, *flags, data=name)

    return start


@pytest.fixture
def servers(start_copy):
    return [start_copy(), *(start_copy("--read-only") for _ in range(3))]


def pooled(servers, source, batch_size, **options):
    addresses = ",".join(server.address for server in servers)
    return croupier.Loader(source, batch_size, server=addresses, pool=True, **options)


def contents(batch):
    columns = [batch.keys, batch.labels, batch.timestamps, batch.weights, batch.sources, batch.mask]
    for value in batch.fields.values():
        ragged = isinstance(value, croupier.Ragged)
        columns += [value.values, value.offsets] if ragged else [value]
    columns += [*batch.nulls.values(), batch.bucket_offsets]
    return [None if column is None else np.asarray(column).tobytes() for column in columns]


def read(loader, events=None):
    """Returns a pass's batches and states. `events` maps a step to what happens before it."""
    seen = []
    for step, batch in enumerate(loader):
        seen.append((contents(batch), batch.global_real_samples, loader.state_dict()))
        (events or {}).get(step + 1, lambda: None)()
    return seen


def in_use(loader):
    return [state == "in use" for state in loader.pool.values()]


@pytest.mark.filterwarnings("ignore:rank . of . gets no sample")
def test_every_kind_of_source_is_as_from_one_server(servers):
    rng = random.Random(0)
    for source in SOURCES:
        for _ in range(2):
            ranks = rng.randint(1, 3)
            size = rng.choice([1, 2, 5, 16]) * (4000 if source == "range" else 1)
            options = {
                "seed": rng.getrandbits(32),
                "window": rng.choice([None, 3, 20]),
                "tail": rng.choice(["pad", "drop", "exact", "whole"]),
                "world_size": ranks,
                "rank": rng.randrange(ranks),
            }
            one = croupier.Loader(source, size, server=servers[0].address, **options)
            pool = pooled(servers, source, size, **options)
            for _ in range(2):
                assert read(pool) == read(one), (source, size, options)
            assert in_use(pool) == [True] * 4


def test_a_kill_in_mid_epoch_changes_no_batch(servers):
    for index, source in enumerate(["large_rows", "mixture", "mixed_buckets", "packs"]):
        expected = read(croupier.Loader(source, 3, server=servers[0].address))
        victim = servers[index]
        loader = pooled(servers, source, 3, prefetch=0)
        assert read(loader, {2: lambda victim=victim: victim.stop(signal.SIGKILL)}) == expected
        victim.start()


def test_changed_weights_are_as_from_one_server(servers):
    one = croupier.Loader("mixture", 8, server=servers[0].address)
    passes = [
        read(loader, {5: lambda loader=loader: loader.reweight({"e": 9})})
        for loader in (one, pooled(servers, "mixture", 8))
    ]
    assert passes[0] == passes[1]


def test_a_run_skips_resumes_on_other_ranks_and_replays_as_on_one_server(servers, monkeypatch):
    def job(run, make):
        first = make("mixture", 8, run=run)
        first.skip(3)
        seen = read(first, {2: lambda: first.reweight({"e": 9})})
        for rank in range(2):
            resumed = make("mixture", 4, run=run, rank=rank, world_size=2)
            resumed.load_state_dict(seen[20][2])
            seen += read(resumed)
        client = croupier.Client(",".join(server.address for server in servers))
        legs = [(leg.kind, leg.global_step, leg.steps) for leg in client.history(run)]
        return seen, legs, [contents(batch) for batch in client.replay(run, 30)]

    expected = job("one", functools.partial(croupier.Loader, server=servers[0].address))
    monkeypatch.setenv("CROUPIER_POOL", "1")
    assert job("pool", functools.partial(pooled, servers)) == expected


def test_a_pipeline_that_is_at_another_epoch_is_never_merged(start_server):
    """Both pipelines have made the same selection, after empty ones of unequal epochs."""
    pair = [start_server(data=name) for name in ("early", "late")]
    for epochs, server in enumerate(pair, 1):
        client = croupier.Client(server.address)
        client.append("d", keys=np.arange(0), partition_samples=5)
        client.create_pipeline("p", "d", {"name": "NewDataStrategy"}, epochs=epochs)
        client.trigger("p")
        client.append("d", keys=np.arange(300))
        client.trigger("p")
    loader = pooled(pair, "pipeline:p", 30)
    assert read(loader) == read(croupier.Loader("pipeline:p", 30, server=pair[0].address))
    assert in_use(loader) == [True, False]


def test_a_run_is_recorded_once_and_leaves_out_replicas_that_fall_behind(servers, capfd):
    primary = croupier.Client(servers[0].address)
    loader = pooled(servers, "d", 50, run="r", follow=True)
    assert len(read(loader)) == 12
    assert in_use(loader) == [True] * 4
    more = {"tokens": [np.ones(n, np.int32) for n in (1, 2)], "x": np.ones((2, 2), np.int64)}
    primary.append("d", more, keys=[600, 601], labels=[0, 0])
    for _ in range(2):
        assert sorted(key for batch in loader for key in batch.keys) == list(range(602))
    assert in_use(loader) == [True, False, False, False]
    assert capfd.readouterr().err.count("lacks the data") == 3
    assert sum(leg.steps for leg in primary.history("r")) == 12 + 2 * 13


def test_an_annotation_under_the_sources_name_is_never_merged(start_server):
    """That server accepts the cursor, since its source has the parent's order."""
    pair = [start_server(data=name) for name in ("plain", "other")]
    clients = [croupier.Client(server.address) for server in pair]
    for client, name in zip(clients, ["d", "base"], strict=True):
        client.append(name, keys=np.arange(300), labels=np.zeros(300, int), partition_samples=5)
    clients[1].annotate("base", "d", keys=np.arange(300), labels=np.ones(300, int))
    loader = pooled(pair, "d", 30)
    assert not any(batch.labels.any() for batch in loader)
    assert "other values" in list(loader.pool.values())[1]


@pytest.mark.parametrize("index", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_a_frozen_server_is_left_out_and_taken_back(servers, index):
    one = croupier.Loader("d", 8, server=servers[1].address)
    loader = pooled(servers, "d", 8, run="r")
    assert read(loader) == read(one)
    servers[index].freeze()
    try:
        assert read(loader) == read(one)
        assert list(loader.pool.values())[index] == "it has stopped answering"
    finally:
        servers[index].process.send_signal(signal.SIGCONT)
    while not all(in_use(loader)):
        assert read(loader) == read(one)


@pytest.mark.slow
def test_a_large_job_waits_out_a_pause_that_a_small_one_would_not(servers):
    seat = {"rank": 0, "world_size": 1024, "prefetch": 0}
    one = croupier.Loader("range", 8, server=servers[0].address, **seat)
    loader = pooled(servers, "range", 8, **seat)
    assert read(loader) == read(one)
    servers[1].freeze()
    thaw = threading.Timer(4, servers[1].process.send_signal, [signal.SIGCONT])
    thaw.start()
    try:
        assert read(loader) == read(one)
        assert all(in_use(loader))
    finally:
        thaw.join()


@contextlib.contextmanager
def delayed(address, seconds):
    """Yields the address of a proxy that holds back each answer of the server."""
    host, port = address.split(":")

    def pump(source, sink, delay):
        with contextlib.suppress(OSError), source:
            while chunk := source.recv(1 << 14):
                time.sleep(delay)
                sink.sendall(chunk)

    def serve():
        with contextlib.suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection((host, port))
                for ends in [(near, far, 0), (far, near, seconds)]:
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.slow
def test_a_slow_server_is_left_out(servers):
    one = croupier.Loader("large_rows", 4, server=servers[0].address)
    with delayed(servers[3].address, 0.3) as slow:
        servers[3].address, direct = slow, servers[3].address
        loader = pooled(servers, "large_rows", 4)
        while list(loader.pool.values())[3] in ("in use", "it has not been asked yet"):
            assert read(loader) == read(one)
        assert in_use(loader) == [True, True, True, False]
        servers[3].address = direct


@pytest.mark.slow
def test_a_server_with_a_slow_disk_is_left_out(start_server, monkeypatch):
    for name in [*filter(s3_store.is_setting, os.environ)]:
        monkeypatch.delenv(name)
    content, rate = random.randbytes(16 << 20), 1e8
    with contextlib.ExitStack() as stack:
        servers = []
        for index in range(3):
            endpoint = stack.enter_context(limited_store.running(content, rate))
            for name, value in s3_store.variables(endpoint.server_port).items():
                monkeypatch.setenv(name, value)
            servers.append(start_server("--link-root", limited_store.ROOT, data=f"data{index}"))
            croupier.Client(servers[-1].address).link(
                "d", limited_store.OBJECT, format="records", record_size=4096, partition_samples=32
            )
        # The last server's reads queue behind one that takes 6 s.
        busy = threading.Thread(target=endpoint.await_turn, args=(6 * rate,))
        busy.start()
        loader = pooled(servers, "d", 64)
        assert read(loader) == read(croupier.Loader("d", 64, server=servers[0].address))
        assert list(loader.pool.values())[2] == "it reads far more slowly than the others"
        busy.join()


def test_the_flag_and_the_variable_share_out_the_reads(servers, monkeypatch):
    expected = servers[0].stream("e", "--batch-size", 16, "--all-fields")
    servers[1].address = ",".join(server.address for server in servers[1:])
    assert servers[1].stream("e", "--batch-size", 16, "--all-fields", "--pool") == expected
    monkeypatch.setenv("CROUPIER_POOL", "1")
    loader = croupier.Loader("e", 16, server=servers[1].address)
    assert len(read(loader)) == len(expected) and in_use(loader) == [True] * 3
    assert croupier.Loader("e", 16, server=servers[1].address, pool=False).pool == {}
    monkeypatch.setenv("CROUPIER_POOL", "yes")
    assert "give 0 or 1" in servers[1].fails("stream", "e", "--batch-size", 16)


def test_a_lone_server_keeps_shared_memory(start_copy):
    loader = pooled([start_copy()], "d", 100)
    assert len(read(loader)) == 6
    assert (loader.transport, loader.pool) == ("shared_memory", {})


def test_a_forked_child_and_its_parent_go_on(servers):
    code = """
        import os, sys, croupier
        make = lambda: croupier.Loader("d", 10, server=sys.argv[1], pool=True, prefetch=0)
        expected = [batch.keys.tolist() for batch in make()]
        batches = iter(make())
        seen = [next(batches).keys.tolist()]
        if os.fork() == 0:
            os._exit([batch.keys.tolist() for batch in make()] != expected)
        assert seen + [batch.keys.tolist() for batch in batches] == expected
        assert os.wait()[1] == 0
    """
    names = [server.address.replace("127.0.0.1", "localhost") for server in servers]
    run(script(code, ",".join(names)))


def test_a_dataloaders_workers_get_one_servers_batches_while_a_member_is_lost(servers):
    addresses = ",".join(server.address for server in servers)
    dataset = Dataset("mixture", 8, server=addresses, pool=True, run="r")
    seen = []
    for batch in DataLoader(dataset, batch_size=None, num_workers=2):
        seen.append(batch.keys.tolist())
        if len(seen) == 3:
            servers[2].stop(signal.SIGKILL)
    one = croupier.Loader("mixture", 8, server=servers[0].address)
    assert seen == [batch.keys.tolist() for batch in one]


def test_tls_checks_each_address_against_the_name(start_copy, tmp_path):
    def loader(name):
        cert, key = tmp_path / f"{name}.pem", tmp_path / f"{name}.key"
        run(
            [
                *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", "/CN=pool"),
                *("-addext", f"subjectAltName={name}", "-out", cert, "-keyout", key),
            ]
        )
        flags = ("--tls-cert", cert, "--tls-key", key)
        ports = [start_copy(*flags).address.split(":")[1] for _ in range(2)]
        return croupier.Loader(
            "d",
            100,
            server=",".join(f"localhost:{port}" for port in ports),
            pool=True,
            connect_timeout=10 if name.startswith("DNS") else 0.2,
            credentials=croupier.Credentials(tls_ca=cert),
        )

    named = loader("DNS:localhost")
    assert len(read(named)) == 6 and sum(in_use(named)) == 2
    # This certificate is good for 127.0.0.1, but not for the name that led there.
    with pytest.raises(croupier.UnavailableError):
        read(loader("IP:127.0.0.1"))
