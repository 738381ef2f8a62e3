"""Shared memory is the default on one host, and is as safe as the socket."""

import ctypes
import json
import os
import pickle
import re
import signal
import subprocess
import urllib.request
from pathlib import Path

import numpy as np
import pytest

import croupier
import croupier.torch
from conftest import wait_until

from .helpers import run, script, started

ROWS, WIDTH = 3000, 20_000


@pytest.fixture
def large(client):
    """More data than a segment holds. Each row is filled with its key."""
    client.append("d", {"x": np.arange(ROWS, dtype=np.int32).repeat(WIDTH // 4).reshape(ROWS, -1)})


def sound(batch):
    return (batch["x"] == batch.keys[:, None]).all()


def status(server):
    return json.loads(server.run("status", "--json"))


def segments_of(process):
    return Path(f"/proc/{process}/maps").read_text().count("memfd:croupier")


def transport_of(**options):
    loader = croupier.Loader("d", 2, **options)
    assert loader.transport is None
    assert len(list(loader)) == 5
    return loader.transport


def test_an_argument_a_variable_and_the_server_each_turn_it_off(
    start_server, fill, monkeypatch, tmp_path
):
    fill(10)
    assert [transport_of(), transport_of(transport="grpc")] == ["shared_memory", "grpc"]
    for flags, expected in [(["--shared-memory", "0"], "grpc"), ([], "shared_memory")]:
        other = start_server(*flags, data=expected, listen=f"unix:{tmp_path}/{expected}.s")
        croupier.Client(other.address).append("d", range(10))
        assert transport_of(server=other.address) == expected
    monkeypatch.setenv("CROUPIER_TRANSPORT", "grpc")
    assert [transport_of(), transport_of(transport="auto")] == ["grpc", "shared_memory"]
    monkeypatch.setenv("CROUPIER_TRANSPORT", "tcp")
    with pytest.raises(ValueError, match='CROUPIER_TRANSPORT is "tcp"'):
        transport_of()
    for kind in (croupier.Loader, croupier.torch.Dataset, croupier.torch.BatchSampler):
        with pytest.raises(ValueError, match="transport 'tcp'"):
            kind("d", 2, transport="tcp")


def test_status_and_metrics_say_which_is_in_use(start_server):
    server = start_server("--metrics", "127.0.0.1:0", "--shared-memory", "300MiB")
    server.run("ingest", "d", "--range", 10**9)
    job = ("stream", "d", "--batch-size", 1000, "--world-size", 2, "--run", "job")
    ranks = [server.spawn(*job, "--rank", 0), server.spawn(*job, "--rank", 1, "--transport=grpc")]
    try:
        wait_until(
            lambda: [r["transport"] for r in status(server)["ranks"]] == ["shared_memory", "grpc"]
        )
        assert re.search(r"streams on shared memory: 1, with .* of 300 MiB", server.run("status"))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(server.metrics_url) as page:
            lines = re.findall(r"^croupier_(\S+) (\S+)$", page.read().decode(), re.M)
        values = {name: float(value) for name, value in lines}
        assert (values["open_streams"], values["shared_streams"]) == (2, 1)
        assert 0 < values["served_shared_bytes_total"] < values["served_bytes_total"]
        assert 0 < values["shared_memory_bytes"] < values["shared_memory_budget_bytes"]
    finally:
        for rank in ranks:
            rank.kill()
            rank.communicate()


def test_kept_batches_stay_as_the_caller_left_them(server, large):
    loader = croupier.Loader("d", 50)
    kept = []
    for epoch in range(3):
        for batch in loader:
            assert sound(batch)
            if batch.step % 4 == epoch:
                batch["x"] += 1
                batch.keys += 1
                kept.append((batch, batch.keys.tolist()))
            if (epoch, batch.step) == (1, 20):
                server.crash()
    assert loader.transport == "shared_memory"
    assert sound(next(iter(pickle.loads(pickle.dumps(loader)))))
    del loader
    server.stop(signal.SIGKILL)
    assert len(kept) == 45
    assert all(sound(batch) and batch.keys.tolist() == keys for batch, keys in kept)


@pytest.mark.usefixtures("each_transport")
@pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"])
def test_after_a_fork_each_process_has_batches_of_its_own(large, fork):
    code = f"""
        import ctypes, os, croupier
        def sound(batch):
            return (batch["x"] == batch.keys[:, None]).all()
        batches = iter(croupier.Loader("d", 110, tail="exact", retry_timeout=0))
        dropped, changed_here, changed_there = next(batches), next(batches), next(batches)
        wait, wake = os.pipe()
        if (child := {fork}()) == 0:
            os.read(wait, 1)
            changed_there["x"] = changed_there["x"].fill(-1)
            intact = sound(dropped) and sound(changed_here)
            del changed_there
            os._exit(not intact)
        del dropped
        changed_here["x"].fill(-2)
        rest = sum(len(batch) for batch in batches if sound(batch))
        os.write(wake, b"x")
        print(os.waitpid(child, 0)[1], rest, sound(changed_there), changed_here["x"].max())
    """
    assert run(script(code)) == f"0 {ROWS - 330} True -2\n"


def test_a_killed_client_frees_its_memory_though_its_child_lives(server, large):
    code = """
        import os, croupier
        batches = iter(croupier.Loader("d", 50))
        kept = next(batches)
        if os.fork() == 0:
            os.read(0, 1)
            os._exit(0)
        next(batches), next(batches)
        print("ready", flush=True)
        input()
    """

    def files():
        # The processes of other tests come and go, and torch and OpenMP keep files for them.
        theirs = ("__KMP_", "torch_", "sem.", "pym-")
        return {name for name in os.listdir("/dev/shm") if not name.startswith(theirs)}

    before = files()
    with started(script(code)) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: segments_of(server.process.pid) == 1)
        process.kill()
        wait_until(lambda: status(server)["shared_memory_bytes"] == 0)
        wait_until(lambda: segments_of(server.process.pid) == 0)
    assert files() <= before


def test_a_closed_loader_keeps_only_the_memory_of_its_kept_batches(large):
    code = """
        import re, croupier
        def shared():
            return int(re.search(r"RssShmem:\\s+(\\d+)", open("/proc/self/status").read())[1])
        loader = croupier.Loader("d", 150)
        for kept in loader:
            kept["x"].sum()
        during = shared()
        del loader
        after = shared()
        del kept
        print(during > 9000, 2900 < after < 3100, shared())
    """
    assert run(script(code)) == "True True 0\n"


def test_a_client_with_no_descriptor_to_spare_goes_on_over_grpc(large):
    code = """
        import contextlib, os, resource, croupier
        loader = croupier.Loader("d", 50, retry_timeout=0)
        len(loader)
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        with contextlib.suppress(OSError):
            while True:
                os.dup(0)
        print(sum(map(len, loader)), loader.transport)
    """
    assert run(script(code)) == f"{ROWS} grpc\n"


def test_a_client_in_another_network_namespace_uses_grpc(start_server, tmp_path):
    apart = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    server = start_server(listen=f"unix:{tmp_path}/s")
    croupier.Client(server.address).append("d", range(10))
    code = """
        import sys, croupier
        loader = croupier.Loader("d", 2, server=sys.argv[1])
        print(len(list(loader)), loader.transport)
    """
    assert run([*apart, *script(code, server.address)]) == "5 grpc\n"


def test_a_frozen_server_is_given_up_on(server, large):
    batches = iter(croupier.Loader("d", 50, retry_timeout=1))
    next(batches)
    server.freeze()
    try:
        with pytest.raises(croupier.UnavailableError):
            list(batches)
    finally:
        server.process.send_signal(signal.SIGCONT)
    assert all(map(sound, batches))


def test_it_needs_the_streams_token_and_works_under_tls(secure_server, secrets):
    secure_server.run("ingest", "d", "--range", 10)
    files = {"tls_ca": "ca.pem", "tls_cert": "client.pem", "tls_key": "client.key"}
    tls = {name: secrets / file for name, file in files.items()}
    with pytest.raises(croupier.CroupierError, match="needs a token"):
        transport_of(server=secure_server.address, credentials=croupier.Credentials(**tls))
    assert segments_of(secure_server.process.pid) == 0
    reader = croupier.Credentials(**tls, token_file=secrets / "read-token")
    assert transport_of(server=secure_server.address, credentials=reader) == "shared_memory"


@pytest.mark.parametrize("fork", [False, True])
def test_a_large_append_goes_through_it_and_outlives_a_fork(
    server, client, large, monkeypatch, fork
):
    seen = []

    class Rows(list):
        def __getitem__(self, index):
            seen.append(status(server)["shared_memory_bytes"])
            if fork and seen[-1] and sum(map(bool, seen)) == 1:
                if (child := ctypes.PyDLL(None).fork()) == 0:
                    os._exit(0)
                os.waitpid(child, 0)
            return super().__getitem__(index)

    rows = Rows(client.get("d", range(ROWS))["x"])
    client.append("shared", {"x": rows})
    assert max(seen) == 10 << 20
    wait_until(lambda: status(server)["shared_memory_bytes"] == 0)
    seen.clear()
    monkeypatch.setenv("CROUPIER_TRANSPORT", "grpc")
    croupier.Client(server.address).append("plain", {"x": rows})
    assert max(seen) == 0 and len({source.identity for source in client.list()}) == 1
