"""The package among a process's other tenants: forks, signals, threads and libraries."""

import itertools
import os
import signal
import socket
import time
import tomllib
from pathlib import Path

import pytest

import croupier

from .helpers import ROOT, run, script, started


def test_importing_needs_no_torch_and_versions_agree():
    code = "import sys, croupier; print(sorted({'torch', 'pyarrow', 'grpc'} & set(sys.modules)))"
    assert run(script(code)) == "[]\n"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert croupier.__version__ == project["version"]


ORDERS = list(itertools.permutations(["croupier", "grpc", "pyarrow.flight", "torch"]))


@pytest.mark.parametrize(
    "order",
    [
        pytest.param(o, marks=[pytest.mark.slow] * (o not in (ORDERS[0], ORDERS[-1])))
        for o in ORDERS
    ],
    ids=",".join,
)
def test_shares_a_process_with_grpcio_pyarrow_and_torch(client, order):
    code = """
        import importlib, os, sys
        # The worst case: every library's symbols are open to the next one.
        if sys.argv[1] == "croupier":
            sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        for name in sys.argv[1:]:
            importlib.import_module(name)
            sys.setdlopenflags(os.RTLD_NOW)
        import croupier, grpc, pyarrow, pyarrow.flight, torch
        croupier.Client().append("d", pyarrow.table({"a": [1, 2, 3]}))
        direct = [("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(os.environ["CROUPIER_SERVER"], direct) as channel:
            assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\\x08\\x01"
            print(*(batch.torch()["a"].sum().item() for batch in croupier.Loader("d", 3)))
    """
    assert run(script(code, *order)) == "6\n"


@pytest.mark.parametrize("grpc_fork_support", ["0", "1"])
@pytest.mark.usefixtures("each_transport")
def test_a_fork_in_mid_stream_works_in_parent_and_child(client, grpc_fork_support):
    client.append("d", range(10_000_000))
    code = """
        import os, threading, croupier
        client = croupier.Client()
        def sums():
            return [batch.keys.sum() for batch in croupier.Loader("d", 1_000_000, retry_timeout=0)]
        expected, done, others = sums(), threading.Event(), []
        def meanwhile():
            while not done.is_set():
                others.append(False)
                others[-1] = sums() == expected and client.get("d", 7).keys[0] == 7
        (thread := threading.Thread(target=meanwhile, daemon=True)).start()
        batches = iter(croupier.Loader("d", 1_000_000, prefetch=1, retry_timeout=0))
        for wanted in expected:
            assert next(batches).keys.sum() == wanted
            if (child := os.fork()) == 0:
                try:
                    next(batches)
                except croupier.FailedPreconditionError as error:
                    del batches
                    os._exit(not ("iter()" in str(error) and client.list() and sums() == expected))
            assert os.waitpid(child, 0)[1] == 0
        done.set()
        thread.join()
        print(set(map(bool, others)))
    """
    environment = {**os.environ, "GRPC_ENABLE_FORK_SUPPORT": grpc_fork_support}
    assert run(script(code), env=environment, timeout=120) == "{True}\n"


def test_a_fork_in_mid_append_spares_the_append_and_tells_the_child(client):
    code = """
        import os, croupier
        client = croupier.Client()
        def rows():
            yield {"a": bytes(5 << 20)}
            if (child := os.fork()) == 0:
                try:
                    client.list()
                except croupier.FailedPreconditionError as error:
                    print(error, flush=True)
                os._exit(0)
            os.waitpid(child, 0)
            yield {"a": b""}
        print(client.append("d", rows()).samples)
    """
    remedy, samples = run(script(code), timeout=60).splitlines()
    assert "spawn" in remedy and samples == "2"


BLOCKED = {
    "prefetched read": "for batch in batches: count += 1",
    "direct read": "for batch in direct: pass",
    "open": "len(croupier.Loader('d', 1, connect_timeout=600))",
    "call": "client.list()",
    "append": "client.append('e', {'a': [bytes(1 << 20)] * 100})",
}


@pytest.mark.parametrize("call", BLOCKED)
@pytest.mark.usefixtures("each_transport")
def test_ctrl_c_ends_a_wait_in_which_other_threads_run(server, client, call):
    client.append("d", range(30_000_000))
    code = f"""
        import os, signal, threading, time, croupier
        signal.signal(signal.SIGINT, signal.default_int_handler)
        client = croupier.Client(retry_timeout=600)
        batches, direct = (
            iter(croupier.Loader("d", 300_000, prefetch=n, retry_timeout=600)) for n in (4, 0)
        )
        count = len([next(batches), next(direct), client.list()]) - 2
        input("ready\\n")
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {BLOCKED[call]}
        except KeyboardInterrupt:
            input("interrupted\\n")
        print(count + len(list(batches)))
    """
    with started(script(code)) as process:
        assert process.stdout.readline() == "ready\n"
        server.freeze()
        try:
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "interrupted\n"
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert process.communicate("\n", timeout=60)[0] == "100\n"


@pytest.mark.parametrize("ranks", [1, 64])
@pytest.mark.usefixtures("each_transport")
def test_no_stream_is_opened_on_a_frozen_replica(server, fill, ranks):
    fill(1000)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        both = f"{server.address},127.0.0.1:{frozen.getsockname()[1]}"
        for _ in range(10):
            loader = croupier.Loader("d", 4, rank=0, world_size=ranks, server=both, retry_timeout=0)
            assert len(next(iter(loader))) == 4


def test_an_absent_server_is_a_connection_error():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=address):
            len(croupier.Loader("d", 1, server=address, connect_timeout=0.1))


@pytest.mark.usefixtures("each_transport")
def test_exits_cleanly_while_a_daemon_thread_reads(client):
    client.append("d", range(10**12))
    code = """
        import collections, threading, time, croupier
        batches = iter(croupier.Loader("d", 1000))
        next(batches)
        threading.Thread(target=collections.deque, args=(batches, 0), daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert [run(script(code)) for _ in range(3)] == ["done\n"] * 3


def test_serve_keeps_a_data_folder_and_reports_a_failure(tmp_path):
    folder = tmp_path / "--odd name"
    with croupier.serve(folder, cache="64MiB") as server:
        croupier.Client(server.address).append("d", range(3))
        with pytest.raises(croupier.CroupierError, match="odd name"):
            croupier.serve(folder)
    assert not Path(f"/proc/{server.pid}").exists()
    with croupier.serve(folder) as server:
        assert len(croupier.Loader("d", 1, server=server.address)) == 3


@pytest.mark.parametrize("end", ["os.kill(os.getpid(), 9)", "pass"])
def test_a_served_child_outlives_its_thread_but_not_its_parent(tmp_path, end):
    code = f"""
        import os, time, concurrent.futures, croupier
        with concurrent.futures.ThreadPoolExecutor() as pool:
            server = pool.submit(croupier.serve).result()
        if os.fork() == 0:
            raise SystemExit
        os.wait()
        time.sleep(0.3)
        croupier.Client(server.address).append("d", range(3))
        print(server.pid, len(os.listdir(os.environ["TMPDIR"])), flush=True)
        {end}
    """
    with started(script(code), env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        pid, folders = process.communicate(timeout=60)[0].split()
    deadline = time.monotonic() + 30
    # A zombie has no program.
    while Path(f"/proc/{pid}/exe").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not Path(f"/proc/{pid}/exe").exists()
    assert (folders, list(tmp_path.iterdir())) == ("1", [])
