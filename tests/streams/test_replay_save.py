"""`croupier replay --save`, whose files are read back with other libraries."""

import csv
import io
import json
import wave

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

RANDOM = np.random.default_rng(0)


@pytest.fixture
def server(start_server, tmp_path):
    return start_server("--link-root", tmp_path)


@pytest.fixture
def store(server, tmp_path):
    def store(name, columns, *flags, command="ingest"):
        pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
        server.run(command, name, tmp_path / f"{name}.parquet", *flags)

    return store


def run_step(server, source, batch_size, ranks=1, *flags):
    """Runs step 0 of a job that is named after its source, and returns each rank's line."""
    job = (source, "--run", source, "--batch-size", batch_size, "--world-size", ranks, *flags)
    return [server.stream(*job, "--rank", rank, "--max-steps", 1)[0] for rank in range(ranks)]


def save(server, run, folder, *flags):
    assert "samples.csv" in server.run("replay", run, "--step", 0, "--save", folder, *flags)
    with (folder / "samples.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert len(set(header)) == len(header)
    named = [name for row in rows for cell in row if cell[:4] == "rank" for name in cell.split()]
    assert sorted(path.name for path in folder.iterdir()) == sorted([*named, "samples.csv"])
    return [dict(zip(header, row, strict=True)) for row in rows]


def pixels(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def image(kind):
    file = io.BytesIO()
    Image.fromarray(pixels(8, 8, 3)).save(file, kind)
    return file.getvalue()


def sound():
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(16))
    return file.getvalue()


def tensors(array):
    return pa.FixedShapeTensorArray.from_numpy_ndarray(array)


def test_each_kind_of_value_becomes_a_file_that_opens(server, store, tmp_path):
    media = {".jpg": image("JPEG"), ".png": image("PNG"), ".webp": image("WEBP")}
    media |= {".wav": sound(), ".bin": b"\0\1"}
    arrays = {"grey": pixels(5, 6, 7), "hwc": pixels(5, 6, 7, 4), "chw": pixels(5, 3, 6, 7)}
    masks = [pixels(4 + key, 5 + key) for key in range(5)]
    columns = {
        "media": list(media.values()),
        "caption": ["<b>é</b>", "", None, "a\nb", "=1"],
        "tags": [["a", str(key)] for key in range(5)],
        "ids": [list(range(key)) for key in range(5)],
        "mask": pa.array([mask.tolist() for mask in masks], pa.list_(pa.list_(pa.uint8()))),
        "album": [[media[".png"], media[".jpg"]]] * 5,
        "score": [-0.5, None, float("inf"), 2.0, 3.0],
        "kind": ["cat", "dog", "cat", "owl", "dog"],
        **{name: tensors(array) for name, array in arrays.items()},
    }
    store("d", columns, "--label-column", "kind")
    lines = run_step(server, "d", 3, 2)
    out = tmp_path / "new" / "out"
    rows = save(server, "d", out)
    assert [(int(row["rank"]), int(row["index"]), int(row["key"])) for row in rows] == [
        (rank, index, key) for rank in range(2) for index, key in enumerate(lines[rank]["keys"])
    ]
    assert [int(row["label"]) for row in rows] == lines[0]["labels"] + lines[1]["labels"]
    assert [row["padding"] for row in rows] == ["false"] * 5 + ["true"]

    for row in rows:
        key, path = int(row["key"]), {name: out / cell for name, cell in row.items()}
        assert row["label_name"] == columns["kind"][key]
        assert row["score"] == ["-0.5", "", "Infinity", "2.0", "3.0"][key]
        assert (path["media"].suffix, path["media"].read_bytes()) == list(media.items())[key]
        assert (path["caption"].read_text() if row["caption"] else None) == columns["caption"][key]
        assert path["tags"].suffix == ".json"
        assert json.loads(path["tags"].read_text()) == columns["tags"][key]
        assert np.load(path["ids"]).tolist() == columns["ids"][key]
        album = [(out / name).read_bytes() for name in row["album_preview"].split()]
        assert album == columns["album"][key]
        for name, array in (arrays | {"mask": masks}).items():
            np.testing.assert_array_equal(np.load(path[name]), array[key], strict=True)
            shown = array[key].transpose(1, 2, 0) if name == "chw" else array[key]
            with Image.open(path[name + "_preview"]) as picture:
                np.testing.assert_array_equal(picture, shown)

    chosen = save(server, "d", tmp_path / "chosen", "--field", "media", "--rank", 1)
    assert chosen == [{name: row[name] for name in chosen[0]} for row in rows[3:]]
    assert list(chosen[0]) == ["rank", "index", "key", "padding", "label", "label_name", "media"]


def test_names_stay_text_and_nothing_is_overwritten_or_left_behind(server, store, tmp_path):
    names = ["../../up", "a/b", "A_B", "rank", "=cmd", 'x,"y', "é" * 120]
    store("d", {name: [name] for name in names} | {"kind": ["=../x"]}, "--label-column", "kind")
    run_step(server, "d", 1)
    (parent := tmp_path / "parent").mkdir()
    out = parent / "out"
    assert "not dealt step 9" in server.fails("replay", "d", "--step", 9, "--save", out)
    assert '"no"' in server.fails("replay", "d", "--step", 0, "--save", out, "--field", "no")
    assert not list(parent.iterdir())

    out.mkdir()
    [row] = save(server, "d", out)
    assert row["label_name"] == "'=../x"
    for name in names:
        column = {"rank": "_rank", "=cmd": "'=cmd"}.get(name, name)
        assert (out / row[column]).read_text() == name
    before = sorted(parent.rglob("*"))
    assert len(before) == len(names) + 2
    assert "not empty" in server.fails("replay", "d", "--step", 0, "--save", out)
    assert sorted(parent.rglob("*")) == before


def test_every_kind_of_source_is_saved(server, store, write, tmp_path):
    ids = [list(range(1, size + 1)) for size in (3, 1, 4, 2, 5, 2)]
    store("docs", {"ids": ids, "kind": ["cat"] * 6}, "--label-column", "kind")
    store("linked", {"ids": ids, "kind": ["dog"] * 6}, "--label-column", "kind", command="link")
    server.run("mix", "mixture", "docs=1", "linked=1", "--samples", 6)
    server.run("pack", "docs", "packs", "--field", "ids", "--length", 8)
    server.run("bucket", "docs", "buckets", "--field", "ids", "--budget", 6)
    server.run("ingest", "range", "--range", 1)
    strategy = write("all.json", '{"name": "NewDataStrategy"}')
    server.run("pipeline", "create", "p", "docs", "--strategy", strategy)
    server.run("pipeline", "trigger", "p")

    def saved(source, *job):
        lines = run_step(server, source, *job)
        rows = save(server, source, tmp_path / source)
        assert [int(row["key"]) for row in rows] == [key for line in lines for key in line["keys"]]
        return lines, rows

    for row in saved("linked", 4)[1]:
        assert np.load(tmp_path / "linked" / row["ids"]).tolist() == ids[int(row["key"])]
    assert {(row["source_name"], row["label_name"]) for row in saved("mixture", 6)[1]} == {
        ("docs", "cat"),
        ("linked", "dog"),
    }
    assert saved("pipeline:p", 2)[1][0]["label_name"] == "cat"
    [pack, _] = saved("packs", 2)[1]
    assert np.load(tmp_path / "packs" / pack["ids"]).shape == (8,) and pack["document_keys"]
    [line], rows = saved("buckets", 2)
    sizes = np.diff(line["bucket_offsets"])
    assert [int(row["bucket"]) for row in rows] == np.repeat([0, 1], sizes).tolist()
    # Rank 1's batch is empty.
    assert len(saved("range", 1, 2, "--tail", "exact")[1]) == 1
    assert save(server, "range", tmp_path / "empty", "--rank", 1) == []
