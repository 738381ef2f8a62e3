"""Replicas that keep up with a primary."""

import contextlib
import json
import random
import re
import resource
import shutil
import signal
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import croupier
from conftest import ROOT, free_ports, refusal, run_server, wait_until

FIXTURES = ROOT / "tests/fixtures"
# With this many samples, an append is staged in table files and skips the log.
LARGE = 5000


@pytest.fixture
def follow(start_server):
    def follow(primary, *flags, data="replica"):
        return start_server("--replica-of", primary.address, *flags, data=data)

    return follow


def client_of(server):
    return croupier.Client(server.address)


def state_of(replica):
    return json.loads(replica.run("status", "--json"))["replica"]


def catch_up(*replicas):
    """Waits until each replica has all that its primary had when this was called."""
    begun = time.time()

    def current(replica):
        waited = time.time() - begun
        state = state_of(replica)
        return state["has_copy"] and state["lag_seconds"] < waited

    for replica in replicas:
        wait_until(lambda replica=replica: current(replica), 0.05)


def await_problem(replica, words):
    wait_until(lambda: words in (state_of(replica)["problem"] or ""), 0.05)


def append(server, name, count, seed=0):
    values = np.random.default_rng([seed, count]).integers(0, 256, (count, 1024), np.uint8)
    client_of(server).append(name, {"x": values}, labels=values[:, 0] % 4)


def contents(server):
    """Returns each source's description, and its batches as they come through the cache."""
    client = client_of(server)
    found = {}
    for source in client.list():
        loader = croupier.Loader(source.name, 4096, server=server.address)
        batches = [(batch.keys.tobytes(), hash(batch["x"].tobytes())) for batch in loader]
        found[source.name] = client.describe(source.name), batches
    return found


def tables_of(server):
    return {path.stat().st_ino for path in server.data.glob("rocksdb/*.sst")}


def restart(server, *flags):
    if server.process.returncode is None:
        assert server.stop() == 0
    server.flags = flags
    server.start()


def restore(backups, data):
    result = run_server("restore", "--backup-dir", backups, "--data", data, "--replace")
    assert result.returncode == 0, result.stderr


def test_a_replica_waits_for_its_primary_and_serves_without_it(start_server):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    replica = start_server("--replica-of", address, "--metrics", "127.0.0.1:0", data="replica")

    def metric(name):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(replica.metrics_url) as page:
            return float(re.search(rf"^croupier_{name} (\S+)", page.read().decode(), re.M)[1])

    assert "no copy" in replica.fails("health") and "no copy" in replica.fails("list")
    assert "no copy" in replica.fails("stream", "d", "--batch-size", 1)
    assert "no copy yet" in replica.run("status") and metric("replica_connected") == 0
    replica.stop()
    assert "no copy yet" in refusal("--data", replica.data, "--listen", "127.0.0.1:0")
    replica.start()

    primary = start_server(listen=address)
    append(primary, "d", LARGE)
    append(primary, "d", 3)
    catch_up(replica)
    expected = contents(primary)
    assert f"replica of {address}; lag: " in replica.run("health")
    assert metric("replica_connected") == 1
    assert "writes need the primary" in replica.fails("ingest", "e", "--range", 5)

    primary.stop()
    stopped = time.time()
    replica.crash()
    assert contents(replica) == expected
    assert time.time() - stopped < metric("replica_lag_seconds")
    assert metric("replica_connected") == 0
    replica.run("verify")


def test_every_kind_of_change_arrives_and_open_streams_go_on(server, follow):
    replica = follow(server)
    client, copy = client_of(server), client_of(replica)

    def check():
        catch_up(replica)
        assert contents(replica) == contents(server)
        assert copy.pipelines() == client.pipelines()

    append(server, "d", 10)
    check()
    append(server, "d", 4 * LARGE)
    client.create_pipeline("p", "d", {"name": "NewDataStrategy"}, keep=1)
    client.trigger("p")
    check()
    whole = [batch.keys.tolist() for batch in croupier.Loader("d", 100, server=server.address)]
    stream = iter(croupier.Loader("d", 100, server=replica.address))
    read = [next(stream).keys.tolist()]

    append(server, "d", 7)
    client.select("d", "s", limit=50)
    client.annotate("s", "a", {"y": np.arange(2)}, keys=server.dump("s")["keys"][:2])
    client.mix("m", {"d": 1, "s": 1}, 80)
    client.report_scores("d", [1, 2], [0.5, 1.5])
    check()
    assert copy.scores("d", [1, 2]).tolist() == [0.5, 1.5]
    client.trigger("p")
    append(server, "d", LARGE)
    client.delete("m")
    check()
    assert read + [batch.keys.tolist() for batch in stream] == whole


def test_a_name_that_is_used_again_never_gives_the_old_samples(server, follow):
    replica = follow(server, "--cache", "4MiB", "--shared-memory", "0")
    for seed in range(2):
        append(server, "d", 100, seed)
        catch_up(replica)
        assert contents(replica) == contents(server)
        replica.freeze()
        server.run("delete", "d")
        server.crash()
        append(server, "d", 100, seed + 10)
        replica.process.send_signal(signal.SIGCONT)
        catch_up(replica)
        assert contents(replica) == contents(server)
        server.run("delete", "d")

    append(server, "d", 10 * LARGE)
    catch_up(replica)
    stream = iter(croupier.Loader("d", 100, server=replica.address, window=1))
    next(stream)
    server.run("delete", "d")
    catch_up(replica)
    with pytest.raises(croupier.NotFoundError, match="deleted"):
        list(stream)
    assert sum(path.stat().st_size for path in replica.data.rglob("*.sst")) < 2**20


@pytest.mark.parametrize("changes", [30, pytest.param(250, marks=pytest.mark.slow)])
def test_reads_are_right_while_the_copy_is_replaced(server, follow, changes):
    replica = follow(server, "--cache", "64MiB")
    catch_up(replica)
    client, copy = client_of(server), client_of(replica)

    def write():
        chance = random.Random(3)
        for change in range(changes):
            name = f"d{change // 7}"
            keys = change * LARGE + np.arange(chance.choice([5, 50, LARGE]))
            client.append(name, {"x": np.repeat(keys[:, None], 128, 1)}, keys=keys)
            client.select(name, f"s{change}", limit=3)
            if change % 7 == 3 and change > 7:
                client.delete(f"d{change // 7 - 1}", force=True)
            time.sleep(0.03)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        while not writer.done():
            for source in copy.list():
                with contextlib.suppress(croupier.NotFoundError):
                    for batch in croupier.Loader(source.name, LARGE, server=replica.address):
                        assert (batch["x"] == batch.keys[:, None]).all()
        writer.result()
    catch_up(replica)
    assert contents(replica) == contents(server)
    replica.run("verify")


def test_only_the_index_of_linked_files_travels(start_server, follow, tmp_path):
    files = tmp_path / "files"
    (files / "a").mkdir(parents=True)
    primary = start_server("--link-root", files)
    replica, rootless = follow(primary, "--link-root", files), follow(primary, data="rootless")
    values = np.zeros((2000, 64), np.int64)
    np.save(files / "a/x.npy", values)
    client_of(primary).link("d", files / "a/x.npy")
    catch_up(replica, rootless)
    before = replica.dump("d")
    assert before == primary.dump("d")
    assert "--link-root" in rootless.fails("get", "d", 0)

    # A link with no checksums cannot tell that the moved file has other values.
    (files / "a").rename(files / "b")
    values[777] = 1
    np.save(files / "b/x.npy", values)
    client_of(primary).link("d", files / "b/x.npy", moved=True)
    catch_up(replica)
    assert replica.dump("d") == primary.dump("d") != before


def test_small_changes_rewrite_nothing_on_either_side(server, follow):
    append(server, "d", LARGE)
    replica = follow(server)
    catch_up(replica)

    def files():
        return {
            path: path.stat().st_ino for each in (server, replica) for path in each.data.rglob("*")
        }

    before = files()
    for epoch in range(2):
        server.run("stream", "d", "--batch-size", LARGE, "--run", "job", "--epoch", epoch)
        append(server, "d", 2)
        catch_up(replica)
    assert files() == before
    assert replica.run("runs") == server.run("runs") and contents(replica) == contents(server)


def test_a_backup_is_a_start_and_no_table_is_copied_twice(start_server, follow, tmp_path):
    primary = start_server("--backup-dir", tmp_path / "backups")
    append(primary, "d", LARGE)
    primary.run("backup")
    restore(tmp_path / "backups", tmp_path / "replica")
    largest = max(tmp_path.glob("replica/rocksdb/*.sst"), key=lambda path: path.stat().st_size)
    held = tmp_path / "held"
    held.hardlink_to(largest)
    append(primary, "e", LARGE)
    replica = follow(primary)
    catch_up(replica)
    primary.crash()
    replica.crash()
    append(primary, "e", 1)
    catch_up(replica)
    assert held.stat().st_ino in tables_of(replica)
    assert contents(replica) == contents(primary)


def test_another_history_is_refused_and_the_copy_stays(start_server, follow, tmp_path):
    primary = start_server("--backup-dir", tmp_path / "backups")
    append(primary, "d", 10)
    primary.run("backup")
    append(primary, "e", LARGE)
    replica = follow(primary)
    catch_up(replica)
    expected = contents(replica)

    def check_refused(words):
        replica.crash()
        await_problem(replica, words)
        assert not state_of(replica)["connected"] and contents(replica) == expected

    primary.stop()
    restore(tmp_path / "backups", primary.data)
    primary.start()
    check_refused("lacks writes")
    # The sequence numbers pass the copy's.
    for seed in range(10):
        append(primary, "e", 1, seed)
    check_refused("lacks writes")
    primary.stop()
    shutil.rmtree(primary.data)
    primary.start()
    check_refused("another database")


def test_a_promoted_replica_is_followed_by_those_that_are_not_ahead(server, follow):
    append(server, "d", LARGE)
    behind, promoted, ahead = (follow(server, data=name) for name in ("behind", "next", "ahead"))
    catch_up(behind)
    behind.stop()
    append(server, "d", 5)
    catch_up(promoted)
    promoted.stop(signal.SIGKILL)
    append(server, "lost", LARGE)
    catch_up(ahead)

    restart(promoted)
    assert promoted.names() == ["d"] and not (promoted.data / "rocksdb.replica").exists()
    for name in ("new", "d", "d"):
        append(promoted, name, LARGE, seed=1)
    for each in (behind, ahead, server):
        restart(each, "--replica-of", promoted.address)
    catch_up(behind)
    assert contents(behind) == contents(promoted)
    for each in (ahead, server):
        await_problem(each, "another history")
        assert each.names() == ["d", "lost"]
    await_problem(follow(behind, data="chained"), "itself a replica")


def test_a_primary_that_lost_nothing_may_follow_its_successor(server, follow):
    append(server, "d", LARGE)
    replica = follow(server)
    catch_up(replica)
    server.stop()
    restart(replica)
    append(replica, "d", 5)
    restart(server, "--replica-of", replica.address)
    catch_up(server)
    assert contents(server) == contents(replica)


@pytest.mark.parametrize("kills", [5, pytest.param(60, marks=pytest.mark.slow)])
def test_kills_leave_a_copy_with_whole_commits(server, follow, start_server, kills):
    replica = follow(server)
    catch_up(replica)
    done = threading.Event()
    lengths = [0]

    def write():
        chance = random.Random(1)
        while not done.is_set():
            name = f"d{len(lengths) // 8}"
            if len(lengths) % 8 == 0 and len(lengths) >= 24:
                client_of(server).delete(f"d{len(lengths) // 8 - 3}")
            lengths.append(chance.choice([100, 100, LARGE]))
            append(server, name, lengths[-1])
            done.wait(0.02)

    writer = threading.Thread(target=write)
    writer.start()
    chance = random.Random(2)
    try:
        for _ in range(kills):
            time.sleep(chance.uniform(0, 0.3))
            if chance.random() < 0.3:
                server.crash()
                continue
            replica.stop(signal.SIGKILL)
            frozen = start_server("--read-only", data="replica")
            frozen.run("verify")
            for source in client_of(frozen).list():
                first = 8 * int(source.name[1:])
                assert source.samples in np.cumsum(lengths[first : first + 8])
            frozen.stop()
            replica.start()
    finally:
        done.set()
        writer.join()
    catch_up(replica)
    assert contents(replica) == contents(server)


@pytest.mark.parametrize("flags", ["replica", "read-only", "primary"])
@pytest.mark.parametrize("both", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_swap_that_was_cut_short_opens(server, follow, flags, both):
    append(server, "d", 10)
    replica = follow(server)
    catch_up(replica)
    replica.stop()
    server.stop()
    (shutil.copytree if both else shutil.move)(
        replica.data / "rocksdb", replica.data / "rocksdb.next"
    )
    restart(replica, *{"replica": replica.flags, "read-only": ["--read-only"]}.get(flags, []))
    assert replica.describe("d")["samples"] == 10


def test_a_full_disk_is_reported_and_the_old_copy_goes_on(server, follow):
    append(server, "d", 10)
    replica = follow(server)
    limits = resource.prlimit(replica.process.pid, resource.RLIMIT_FSIZE)
    for count in (1000, LARGE):
        catch_up(replica)
        expected = contents(server)
        resource.prlimit(replica.process.pid, resource.RLIMIT_FSIZE, (2**19, limits[1]))
        append(server, "d", count)
        await_problem(replica, "the replica's disk is full")
        assert state_of(replica)["connected"]
        assert client_of(replica).describe("d") == expected["d"][0]
        resource.prlimit(replica.process.pid, resource.RLIMIT_FSIZE, limits)
    catch_up(replica)
    assert contents(replica) == contents(server)


@pytest.mark.parametrize(("count", "ending"), [(100, "log"), (LARGE, "sst")])
def test_damage_on_the_primary_is_not_copied(server, follow, count, ending):
    append(server, "d", 10)
    replica = follow(server)
    catch_up(replica)
    replica.freeze()
    append(server, "e", count)
    path = max(server.data.glob(f"rocksdb/*.{ending}"), key=lambda path: path.stat().st_size)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"damage")
    replica.process.send_signal(signal.SIGCONT)
    wait_until(lambda: state_of(replica)["problem"], 0.05)
    assert replica.names() == ["d"]
    server.stop()
    replica.crash()
    assert replica.names() == ["d"]


def test_only_a_token_that_allows_it_copies(secure_server, follow, secrets, tmp_path):
    server = secure_server
    tokens = shutil.copy(secrets / "replica-token", tmp_path)
    restart(server, *server.flags, "--replica-tokens", tokens)
    server.run("ingest", "d", "--range", 5)
    own = shutil.copy(secrets / "read-token", tmp_path / "own")
    replica = follow(
        server,
        *("--primary-tls-ca", secrets / "ca.pem", "--primary-tls-server-name", "pool"),
        *("--primary-tls-cert", secrets / "client.pem"),
        *("--primary-tls-key", secrets / "client.key", "--primary-token-file", own),
    )
    await_problem(replica, "--replica-tokens")
    for path in (tokens, own):
        with open(path, "w") as file:
            file.write("a-new-token-for-replicas\n")
    catch_up(replica)
    assert replica.names() == ["d"]
    server.credentials[-1] = own
    for command in (["list"], ["delete", "d"], ["ingest", "e", "--range", 5]):
        assert "allows only copying" in server.fails(*command)


def test_a_replica_ignores_the_pool_of_its_hosts_clients(server, start_server):
    wrapper = ("env", "CROUPIER_POOL=unreadable")
    catch_up(start_server("--replica-of", server.address, data="replica", wrapper=wrapper))


@pytest.mark.slow
def test_a_frozen_primary_is_reported_and_holds_up_no_stop(server, follow):
    replica = follow(server)
    catch_up(replica)
    server.freeze()
    try:
        wait_until(lambda: state_of(replica)["problem"], 0.1)
        assert not state_of(replica)["connected"] and replica.stop() == 0
    finally:
        server.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--replica-of 127.0.0.1:1 --read-only", "excludes"),
        ("--replica-of 127.0.0.1:1,127.0.0.1:2", "one HOST:PORT"),
        ("--replica-of local", "one HOST:PORT"),
        ("--replica-of 127.0.0.1:1 --primary-token-file absent", "No such file"),
        ("--replica-of 127.0.0.1:1 --primary-tls-cert client.pem", "--primary-tls-key"),
        ("--primary-token-file replica-token", "--replica-of"),
        ("--replica-tokens replica-token", "--write-tokens too"),
        ("--replica-tokens read-token --read-tokens read-token", "is also in"),
    ],
)
def test_wrong_flags_are_refused_at_the_start(flags, words, secrets, tmp_path, monkeypatch):
    monkeypatch.chdir(secrets)
    assert words in refusal("--data", tmp_path, "--listen", "127.0.0.1:0", *flags.split())


def test_a_folder_from_before_terms_can_be_followed(start_server, follow, tmp_path):
    for name in ("data", "replica"):
        shutil.copytree(FIXTURES / "v6/data", tmp_path / name)
    primary = start_server()
    primary.run("ingest", "newer", "--range", 5)
    replica = follow(primary)
    catch_up(replica)
    assert replica.run("list") == primary.run("list")


def test_stored_terms_still_tell_histories_apart(start_server, follow, tmp_path):
    shutil.copytree(FIXTURES / "terms1", tmp_path, dirs_exist_ok=True)
    primary = start_server(data="primary")
    behind, forked = follow(primary, data="behind"), follow(primary, data="forked")
    catch_up(behind)
    await_problem(forked, "lacks writes")
    assert behind.names() == ["first", "second"] and forked.names() == ["first", "other"]
