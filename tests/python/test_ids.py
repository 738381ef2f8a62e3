"""Finding and listing samples by a text id."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier

PATHS = [f"{'cat' if i % 2 else 'dog'}/{i}.jpg" for i in range(40)]
KEYS = [1000 - 7 * i for i in range(40)]


@pytest.fixture
def pets(client):
    data = {"path": PATHS, "note": ["same"] * 40, "x": np.arange(40)}
    client.append("d", data, keys=KEYS, labels=np.arange(40) % 2, partition_samples=7)


def test_ids_stand_for_keys(client, server, pets):
    wanted, keys = [PATHS[39], PATHS[0], PATHS[39]], [KEYS[39], KEYS[0], KEYS[39]]
    for given in wanted, np.array(wanted), pa.array(wanted), iter(wanted):
        found = client.find("d", given)
        assert found.dtype == np.int64 and found.tolist() == keys
    for given in wanted, np.array(wanted), pa.array(wanted), iter(wanted), iter(keys):
        assert client.get("d", given).keys.tolist() == keys
    assert client.get("d", PATHS[3], id_field="path").keys.tolist() == [KEYS[3]]
    assert client.find("d", []).tolist() == []
    assert client.find("d", ["none", PATHS[1]], missing_ok=True).tolist() == [KEYS[1]]
    assert json.loads(server.run("get", "d", *wanted))["keys"] == keys

    assert client.explain("d", PATHS[5], 4) == client.explain("d", KEYS[5], 4)
    job = ("explain", "d", "--batch-size", 4, "--json", "--key")
    assert server.run(*job, PATHS[5]) == server.run(*job, KEYS[5])
    list(croupier.Loader("d", 4, run="job"))
    assert client.explain_run("job", PATHS[5]) == client.explain_run("job", KEYS[5]) != []


def test_an_id_that_is_missing_or_shared_is_refused(client, server, pets):
    for near in "3.jpg", "cat/3", "CAT/3.JPG", "/data/cat/3.png", "dog/3.jpg":
        with pytest.raises(croupier.NotFoundError, match=f'"{near}".*did you mean "cat/3.jpg"'):
            client.find("d", [PATHS[0], near])
    with pytest.raises(croupier.NotFoundError, match=r'nor 1 more.*first id is "dog/0.jpg"'):
        client.find("d", ["a", "b"])
    with pytest.raises(croupier.FailedPreconditionError, match="keys 1000 and 993 both"):
        client.find("d", "same", "note", missing_ok=True)
    with pytest.raises(croupier.InvalidArgumentError, match='"x" is int64'):
        client.find("d", "1", "x")
    with pytest.raises(TypeError, match="must be a str"):
        client.get("d", [1], id_field="path")
    with pytest.raises(croupier.InvalidArgumentError, match="UTF-8"):
        client.find("d", "\udc80")
    assert "give --id-field" in server.fails("get", "d", 2**63)


def test_the_field_is_chosen_only_where_it_is_plain(client, server):
    client.append("one", {"name": ["007", "7"]})
    assert client.find("one", "7").tolist() == [1]
    assert json.loads(server.run("get", "one", "007", "--id-field", "name"))["keys"] == [0]
    client.append("two", {"a": ["x"], "b": ["y"]})
    client.append("both", {"path": ["x"], "text": ["y"], "id": ["z"]})
    for source, names in ("two", '"a", "b"'), ("both", '"path", "id"'):
        assert names in server.fails("ids", source)
    client.append("range", range(2**40))
    assert "no text field" in server.fails("get", "range", "x")


def test_ids_follow_the_source(client, server, pets):
    client.select("d", "all")
    client.append("d", {"path": ["late"], "note": [""], "x": [0]}, keys=[5], labels=[0])
    # The selection ends within the dataset's last partition.
    assert client.find("all", "late", missing_ok=True).size == 0
    assert client.ids("all") == dict(zip(KEYS, PATHS, strict=True))

    client.report_scores("d", KEYS[:2], [1, 1])
    client.select("d", "many", scores="loss", draw="with-replacement", limit=20, default_score=0)
    assert client.find("many", PATHS[:2]).tolist() == KEYS[:2]
    assert len(server.run("ids", "many").splitlines()) == 3

    client.bucket("d", "buckets", field="path", budget=64)
    assert client.find("buckets", PATHS).tolist() == KEYS
    assert client.ids("buckets") == client.ids("d")
    client.append("texts", {"path": PATHS, "tokens": [[1] * (1 + i % 3) for i in range(40)]})
    client.pack("texts", "packs", field="tokens", length=16)
    assert client.explain("packs", PATHS[9], 2) == client.explain("packs", 9, 2) != []
    client.mix("m", {"d": 1, "all": 1}, 10)
    assert "name one of its sources" in server.fails("ids", "m")


def test_listed_ids_read_back_exactly(client, server, tmp_path):
    ids = ["a,b", 'q"', "two\nlines", "-dash", " é ", "", None, "\x1b[2J"]
    client.append("d", {"id": ids})
    assert client.ids("d") == dict(enumerate(ids))
    assert client.find("d", "").tolist() == [5]
    printed = server.run("ids", "d")
    rows = [[str(key), one or ""] for key, one in enumerate(ids)]
    assert list(csv.reader(io.StringIO(printed))) == [["key", "id"], *rows]
    lines = server.run("ids", "d", "--json").splitlines()
    assert [json.loads(line)["id"] for line in lines] == ids
    (tmp_path / "ids.csv").write_text(printed)
    server.run("select", "d", "s", "--keys-file", tmp_path / "ids.csv")
    assert client.ids("s") == client.ids("d")


def test_linked_files_and_annotations_have_ids(start_server, tmp_path):
    pq.write_table(pa.table({"path": PATHS}), tmp_path / "t.parquet", row_group_size=9)
    client = croupier.Client(start_server("--link-root", tmp_path).address)
    client.link("d", tmp_path / "t.parquet")
    assert client.find("d", PATHS[::-1]).tolist() == list(range(40))[::-1]
    client.annotate("d", "renamed", {"path": ["new"]}, keys=[20])
    assert client.find("renamed", ["new", PATHS[20], PATHS[21]], missing_ok=True).tolist() == [
        20,
        21,
    ]
    assert client.describe_values("renamed").fields["path"].lengths.min == len("new")


def test_get_and_select_tell_ids_from_keys_alike(client, pets):
    client.append("n", {"path": PATHS * 4})
    for given, error in [
        (b"01", "must be a str"),
        ([b"01"], "must be a str"),
        ([Path(PATHS[0])], "must be a str"),
        (np.array([True, False]), "is a mask"),
    ]:
        with pytest.raises((TypeError, croupier.InvalidArgumentError), match=error):
            client.get("n", given)
        with pytest.raises((TypeError, croupier.InvalidArgumentError), match=error):
            client.select("n", "s", keys=given)
    assert client.select("d", "s", keys=np.array(PATHS[0])).samples == 1
