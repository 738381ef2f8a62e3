"""A linked dataset has the schema and the values that an ingest of its files has."""

import gzip
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier

from . import helpers
from .helpers import FORMATS, arguments, epoch, put, rows_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("make", FORMATS)
def test_it_equals_an_ingest_and_a_copy_elsewhere(server, client, folder, make):
    (folder / "a").mkdir()
    paths, options = make(folder / "a")
    server.run("ingest", "ingested", *arguments(paths, options))
    server.run("link", "d", *arguments(paths, options))
    ingested, linked = client.describe("ingested"), client.describe("d")
    assert (linked.fields, linked.label_names) == (ingested.fields, ingested.label_names)
    assert linked.linked_files and not ingested.linked_files

    expected = epoch("ingested", shuffle=False)
    assert [*epoch("d", shuffle=False).items()] == [*expected.items()]
    shuffled = epoch("d", seed=3)
    assert shuffled == expected and ([*shuffled] != [*expected] or len(expected) < 4)
    assert rows_of(client.get("d", [*expected][::-1])) == expected
    for name in linked.fields:
        assert epoch("d", fields=[name]) == epoch("ingested", fields=[name])

    (folder / "b").mkdir()
    paths, options = make(folder / "b")
    client.link("copy", paths, **options)
    assert client.describe("copy").identity == linked.identity
    assert [*epoch("copy", seed=3)] == [*shuffled]
    client.link("summed", paths, **options, checksum=True)
    assert epoch("summed") == expected

    # The first files move to where the second are.
    shutil.rmtree(folder / "a")
    with pytest.raises(croupier.FailedPreconditionError, match=r'/a/.*" has gone'):
        epoch("d")
    assert client.link("d", paths, **options, moved=True).appended == 0
    assert [*epoch("d", seed=3).items()] == [*shuffled.items()]
    assert server.run("verify").count("sound") == 4


@pytest.mark.parametrize("seed", range(6))
def test_runs_of_pages_hold_each_row_whatever_the_writer_chose(client, folder, seed):
    draw = np.random.default_rng(seed)
    pq.write_table(
        helpers.table(rows=300),
        folder / "t.parquet",
        row_group_size=draw.integers(1, 300),
        data_page_size=draw.integers(1, 2000),
        write_batch_size=draw.integers(1, 20),
        dictionary_pagesize_limit=draw.integers(1, 500),
        use_dictionary=bool(seed % 3),
        data_page_version=f"{1 + seed % 2}.0",
        compression=str(draw.choice(["none", "snappy", "zstd"])),
        write_page_checksum=True,
        write_page_index=True,
    )
    client.append("appended", pq.read_table(folder / "t.parquet"))
    client.link("d", folder, partition_samples=draw.integers(1, 40))
    assert epoch("d") == epoch("appended")


def test_only_the_fields_and_the_pages_that_are_asked_for_are_read(server, client, folder):
    draw = np.random.default_rng(0)
    table = pa.table({"small": range(2000), "large": [draw.bytes(8000) for _ in range(2000)]})
    options = {"write_page_index": True, "use_dictionary": False, "write_batch_size": 16}
    pq.write_table(table, folder / "t.parquet", **options)
    pa.feather.write_feather(table, folder / "t.arrow", compression="uncompressed", chunksize=100)
    with pa.ipc.new_stream(folder / "t.arrows", table.schema) as writer:
        writer.write_table(table, max_chunksize=100)
    for file in sorted(folder.iterdir()):
        start = server.usage("io", "rchar")
        client.link(file.name, file, labels="small")
        assert len(epoch(file.name, fields=[])) == 2000
        client.link(f"{file.name} 2", file)
        assert len(epoch(f"{file.name} 2", fields=["small"])) == 2000
        assert client.get(file.name, [1234])["large"][0] == table["large"][1234].as_py()
        assert server.usage("io", "rchar") - start < file.stat().st_size / 4, file


def test_large_samples_are_shuffled_fully_and_a_rank_reads_only_its_own(start_server, folder):
    server = start_server("--link-root", folder, "--cache", "8MiB")
    np.save(folder / "x.npy", np.arange(400, dtype=np.int32)[:, None].repeat(17_000, 1))
    client = croupier.Client(server.address)
    client.link("d", folder / "x.npy")
    client.select("d", "s", ratio=0.5)
    assert [client.describe(name).default_window for name in "ds"] == [2**20] * 2
    start = server.usage("io", "rchar")
    batches = [*croupier.Loader("d", 25, rank=1, world_size=4, server=server.address)]
    assert server.usage("io", "rchar") - start < 1.2 * 100 * 68_000
    assert all((batch["data"] == batch.keys[:, None]).all() for batch in batches)
    assert all(np.ptp(batch.keys) > 200 for batch in batches)
    assert len(epoch("s", server=server.address)) == 200


def test_what_cannot_be_sought_in_is_refused_with_the_advice_to_ingest(server, folder):
    for file in [
        put(folder / "t.jsonl.gz", gzip.compress(b'{"a": 1}\n')),
        put(folder / "t.csv", "a,b\n1,2\n"),
        put(folder / "t.json", '[{"a": 1}]'),
    ]:
        message = server.fails("link", "d", file)
        assert file.name in message and "ingest it" in message
    assert server.names() == []
