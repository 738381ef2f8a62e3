import numpy as np
import pyarrow.parquet as pq
import pytest

import croupier
from conftest import wait_until

FIELDS = {
    "key": (croupier.Field("uint64"), np.array([2**64 - 1, 0, 1], np.uint64)),
    "KEY": (croupier.Field("bool", nullable=True), [True, None, False]),
    "never null": (croupier.Field("text", nullable=True), ["é", "", "a"]),
    "blob": (croupier.Field("bytes", nullable=True), [None, b"", b"\xff"]),
    "half": (croupier.Field("float16", (1,)), [[0.5], [np.inf], [np.nan]]),
    "image": (croupier.Field("uint8", (2, 1), nullable=True), [[[1], [2]], None, [[3], [4]]]),
    "mask": (croupier.Field("bool", (2,), nullable=True), [None, [True, False], [False, True]]),
    "frames": (
        croupier.Field("float32", (None, 2), nullable=True),
        [[[1, 2], [3, 4]], None, [[5, 6]]],
    ),
    "empty": (croupier.Field("int16", (None, 3)), [np.zeros((0, 3), np.int16)] * 3),
    "absent": (croupier.Field("int8", (2, 3), nullable=True), [None] * 3),
}


def again(server, tmp_path, source):
    """Exports a source, and ingests the file as "again"."""
    server.run("export", source, tmp_path / "out.parquet")
    server.run("ingest", "again", tmp_path / "out.parquet")
    return pq.read_table(tmp_path / "out.parquet")


def test_every_kind_of_column_comes_back_with_the_same_identity(server, client, tmp_path):
    import torch

    client.append(
        "d",
        {name: values for name, (_, values) in FIELDS.items()}
        | {"brain": torch.tensor([[1.5], [-2], [1e30]], dtype=torch.bfloat16)},
        fields={name: field for name, (field, _) in FIELDS.items()},
        keys=np.array([2**63 - 1, -(2**63), 0]),
        labels=np.array([3, 0, 1]),
        label_names=["NA", " Cat", "unused", "cat"],
        timestamps=np.array([5, -6, 7]),
        weights=np.float32([0.1, 0, 2]),
        partition_samples=2,
    )
    table = again(server, tmp_path, "d")
    assert server.describe("again") == server.describe("d") | {"name": "again"}
    assert table["label"].to_pylist() == ["cat", "NA", " Cat"]
    assert table["_key"].to_pylist() == [2**63 - 1, -(2**63), 0]
    assert table["image"].to_pylist() == FIELDS["image"][1]

    # A file that another program has filtered still knows its roles.
    pq.write_table(table.slice(1).drop_columns("weight"), tmp_path / "less.parquet")
    server.run("ingest", "less", tmp_path / "less.parquet")
    assert (server.dump("less")["keys"], server.dump("less")["labels"]) == ([-(2**63), 0], [0, 1])


@pytest.mark.parametrize("source", ["d", "some", "none", "range"])
def test_any_source_comes_back(server, client, tmp_path, source):
    keys = np.random.default_rng(0).permutation(200_000)
    client.append("d", {"x": np.stack([keys, -keys], 1)}, keys=keys, labels=keys % 3)
    client.select("d", "some", keys=keys[::7], weights=np.arange(len(keys[::7])))
    client.select("d", "none", labels=[9])
    client.append("range", range(70_000))
    assert len(again(server, tmp_path, source)) == server.describe(source)["samples"]
    if source == "none":
        assert server.describe("again")["fields"] == server.describe("d")["fields"]
    else:
        assert server.dump("again") | {"cursor": ""} == server.dump(source) | {"cursor": ""}


def test_a_failed_export_keeps_the_old_file(server, client, write, tmp_path):
    old = write("out.parquet", "old")
    client.append("endless", range(10**12))
    client.append("too many", range(10**15))
    client.create_pipeline("p", "keys", {"name": "NewDataStrategy"})
    assert "NOT_FOUND" in server.fails("export", "absent", old)
    assert "limit" in server.fails("export", "too many", old)
    assert "pipeline:p/0" in server.fails("export", "pipeline:p", old)
    assert ".parquet" in server.fails("export", "endless", tmp_path / "out.csv")
    assert "No such file" in server.fails("export", "endless", tmp_path / "no/out.parquet")
    export = server.spawn("export", "endless", old, "--retry-timeout", 0)
    wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("*.partial")))
    server.stop()
    export.communicate()
    assert export.returncode == 1 and old.read_text() == "old"
    assert list(tmp_path.glob("*.partial")) == []
