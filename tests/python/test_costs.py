"""What the server writes, reads and keeps follows the work. test_scale.py measures growth."""

import resource
import signal

import numpy as np
import pytest

import croupier


def test_small_appends_write_little_and_give_the_same_dataset(server, client):
    random = np.random.default_rng(0)
    count = 6000
    rows = {
        "x": random.integers(0, 256, (count, 100), np.uint8),
        "text": [None if i % 7 == 0 else "t" * (i % 50) for i in range(count)],
    }
    keys = random.permutation(count)

    def append(name, first, end):
        part = {field: values[first:end] for field, values in rows.items()}
        client.append(name, part, keys=keys[first:end], labels=np.arange(first, end) % 3)

    append("whole", 0, count)
    append("d", 0, count - 200)
    reader = iter(croupier.Loader("d", 1000, shuffle=False, tail="exact"))
    before = server.usage("io", "wchar")
    for row in range(count - 200, count - 50):
        append("d", row, row + 1)
    assert server.usage("io", "wchar") - before < 150 * 50_000
    for row, how in (count - 50, signal.SIGKILL), (count - 25, signal.SIGTERM):
        server.stop(how)
        server.start()
        append("d", row, row + 25)
    assert client.describe("d").identity == client.describe("whole").identity
    assert server.dump("d")["fields"] == server.dump("whole")["fields"]
    assert [key for batch in reader for key in batch.keys] == keys[:-200].tolist()
    assert server.run("verify").count("sound") == 2


def test_verify_reads_random_keys_once(server, client):
    client.append("d", keys=np.random.default_rng(0).integers(0, 2**62, 200_000))
    server.stop()
    server.start()
    before = server.usage("io", "rchar")
    assert "sound" in server.run("verify")
    stored = sum(path.stat().st_size for path in server.data.rglob("*.sst"))
    assert server.usage("io", "rchar") - before < 5 * stored


@pytest.mark.parametrize("large", [False, True])
def test_a_sparse_selection_needs_room_for_its_own_samples_only(start_server, large):
    server = start_server("--cache", "8MiB")
    client = croupier.Client(server.address)
    # The selected samples are of the usual size, or are nearly all of the data.
    texts = [("x" * 1000 if not large else "x" * 50_000 * (i % 100 == 0)) for i in range(30_000)]
    client.append("d", {"x": texts}, partition_samples=1000)
    client.select("d", "few", keys=np.arange(0, 30_000, 100))
    batches = list(croupier.Loader("few", 10, server=server.address))
    assert sorted(key for batch in batches for key in batch.keys) == list(range(0, 30_000, 100))
    assert all(text == texts[0] for batch in batches for text in batch["x"])


def test_the_streams_of_a_mixture_share_what_they_know_of_its_sources(start_server):
    server = start_server("--cache", "16MiB")
    client = croupier.Client(server.address)
    for i in range(200):
        client.append(f"d{i}", {"x": np.zeros((1000, 16), np.uint8)})
    client.mix("m", {f"d{i}": 1 for i in range(200)}, 10**9)
    before = server.usage("status", "VmRSS")
    job = {"world_size": 256, "server": server.address}
    passes = [iter(croupier.Loader("m", 256, rank=rank, **job)) for rank in range(256)]
    assert all(len(next(each).keys) == 256 for each in passes)
    assert server.usage("status", "VmHWM") - before < 120 * 1024


def test_many_datasets_need_few_descriptors_and_are_cheap_to_delete(start_server, tmp_path):
    server = start_server("--backup-dir", tmp_path / "backups")
    server.stop()
    server.wrapper = ["prlimit", "--nofile=256"]
    server.start()
    assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)[1] == 256
    client = croupier.Client(server.address)
    for i in range(100):
        client.append(f"d{i}", {"x": np.arange(10)})
    # A restart moves the datasets into table files, which a deletion leaves alone.
    server.crash()
    client.delete("d0")
    client.append("d1", {"x": [10]})
    before = server.usage("io", "wchar")
    client.delete("d50")
    assert server.usage("io", "wchar") - before < 20_000
    assert all(client.get(f"d{i}", [3])["x"].tolist() == [3] for i in range(1, 50))
    assert "backup 1" in server.run("backup")
