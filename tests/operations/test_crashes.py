"""kill -9 of the server and of the client, and datasets that grow meanwhile."""

import json
import signal

import pytest

from conftest import keys_of, wait_until

pytestmark = pytest.mark.usefixtures("each_transport")

RECORD = 1000
RECORDS = 300_000


@pytest.fixture
def large(write):
    path = write("large.bin", b"")
    with path.open("r+b") as file:
        file.truncate(RECORD * RECORDS)
    return ("ingest", "d", path, "--record-size", RECORD)


def staged(server):
    return list((server.data / "rocksdb/staging").iterdir())


def test_a_stream_outlives_kills_and_growth(server):
    server.run("ingest", "d", "--range", 4_000_000)
    flags = ("d", "--batch-size", 5000, "--world-size", 2, "--rank", 1)
    expected = server.stream(*flags)
    reader = server.spawn("stream", *flags)
    lines = []
    for line in reader.stdout:
        lines.append(json.loads(line))
        if len(lines) in (1, 50, 120):
            server.run("ingest", "d", "--range", 1000)
            server.crash()
    assert reader.wait() == 0
    assert lines == expected


def test_a_kill_in_mid_ingest_leaves_the_dataset_as_it_was(server, large, write):
    server.run("ingest", "d", write("small.bin", b"x" * 5 * RECORD), "--record-size", RECORD)
    before = server.dump("d")
    ingest = server.spawn(*large, "--retry-timeout", 0, "--request-id", "night")
    wait_until(lambda: staged(server))
    server.stop(signal.SIGKILL)
    assert "request id night" in ingest.communicate(timeout=60)[1]
    server.start()
    assert server.dump("d") == before
    assert not staged(server)

    assert "ingested" in server.run(*large, "--request-id", "night")
    server.crash()
    assert "nothing added" in server.run(*large, "--request-id", "night")
    assert server.describe("d")["samples"] == 5 + RECORDS


def test_an_ingest_goes_through_a_restart_once(server, large):
    ingest = server.spawn(*large)
    wait_until(lambda: staged(server))
    server.crash()
    assert "ingested" in ingest.communicate(timeout=300)[0]
    assert server.describe("d")["samples"] == RECORDS


def test_a_killed_client_leaves_nothing(server, large):
    ingest = server.spawn(*large)
    wait_until(lambda: staged(server))
    ingest.kill()
    ingest.communicate()
    wait_until(lambda: not staged(server))
    assert server.names() == []


def test_cursors_and_runs_keep_their_lengths_across_growth_and_kills(server, write):
    def grow(first, count):
        rows = "".join(f"{key},{'x' * (key % 9)}\n" for key in range(first, first + count))
        path = write("rows.csv", "id,text\n" + rows)
        server.run("ingest", "d", path, "--key-column", "id", "--partition-samples", 8)
        server.crash()

    def rank(number, *flags):
        topology = ("--world-size", 2, "--rank", number, "--tail", "exact")
        return server.stream("d", "--batch-size", 4, *topology, *flags)

    follow = ("--run", "job", "--follow")
    grow(0, 30)
    first = rank(0, *follow)
    grow(30, 20)
    assert sorted(keys_of(first + rank(1, *follow))) == list(range(30))
    assert rank(0, "--cursor", first[0]["cursor"]) == first[1:]

    onwards = ("--cursor", first[-1]["cursor"])
    assert sorted(keys_of(rank(0, *onwards) + rank(1, *onwards))) == list(range(30))
    second = rank(1, *onwards, *follow)
    grow(50, 20)
    assert sorted(keys_of(second + rank(0, *onwards, *follow))) == list(range(50))
