"""Parquet and Arrow files."""

import datetime
import decimal
import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .helpers import decoded, notes, types

DAY = datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC)
SECONDS = int(DAY.timestamp())
# The column, its field, and the values that `stream` prints.
COLUMNS = {
    "Small": (pa.array([-1, 2, 3], pa.int8()), "int8", [-1, 2, 3]),
    "huge": (pa.array([2**64 - 1, None, 0], pa.uint64()), "nullable uint64", [2**64 - 1, None, 0]),
    "half": (pa.array(np.float16([0.5, np.nan, 2])), "float16", [0.5, "NaN", 2]),
    "flag": (pa.array([True, None, False]), "nullable bool", [True, None, False]),
    "text": (pa.array(["é", None, ""]), "nullable text", ["é", None, ""]),
    "kind": (pa.array(["b", "a", "b"]).dictionary_encode(), "text", ["b", "a", "b"]),
    "blob": (pa.array([b"ab", b"cd", b"ef"], pa.binary(2)), "bytes", ["YWI=", "Y2Q=", "ZWY="]),
    "tokens": (pa.array([[1, 2], [], [3]], pa.list_(pa.int32())), "int32[*]", [[1, 2], [], [3]]),
    "gaps": (pa.array([None, [True], []]), "nullable bool[*]", [None, [True], []]),
    "frames": (
        pa.array([[], [[1, 2], [3, 4]], [[5, 6]]]),
        "int64[*, 2]",
        [[], [1, 2, 3, 4], [5, 6]],
    ),
    "vector": (pa.array([[1, 2]] * 3, pa.list_(pa.float32(), 2)), "float32[2]", [[1, 2]] * 3),
    "tensor": (
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(18, dtype=np.uint8).reshape(3, 2, 3)),
        "uint8[2, 3]",
        np.arange(18).reshape(3, 6).tolist(),
    ),
    "when": (pa.array([DAY, None, DAY]), "nullable int64", [SECONDS, None, SECONDS]),
    "price": (pa.array([decimal.Decimal("1.25")] * 3), "float64", [1.25] * 3),
    "chat": (
        pa.array([[{"role": 'a"', "n": 1.5}], None, []]),
        "nullable json",
        ['[{"role":"a\\"","n":1.5}]', None, "[]"],
    ),
    "nothing": (pa.nulls(3), "nullable float64", [None] * 3),
}


def save(table, path, how):
    if how == "parquet":
        pq.write_table(table, path, row_group_size=2)
    elif how == "parquet without statistics":
        pq.write_table(table, path, write_statistics=False, compression="gzip")
    else:
        new = pa.ipc.new_file if how == "file" else pa.ipc.new_stream
        with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table, max_chunksize=2)
    return path


@pytest.mark.parametrize("how", ["parquet", "parquet without statistics", "file", "stream"])
def test_each_type_becomes_its_field(server, tmp_path, how):
    table = pa.table({name: column for name, (column, _, _) in COLUMNS.items()})
    path = save(table, tmp_path / ("t.parquet" if "parquet" in how else "t.arrow"), how)
    said = notes(server, "ingest", "d", path)
    assert all(f'"{name}"' in said for name in ("when", "price", "chat"))
    assert types(server) == {name: field for name, (_, field, _) in COLUMNS.items()}
    assert server.dump("d")["fields"] == {name: values for name, (_, _, values) in COLUMNS.items()}

    # A file that is cut short anywhere is refused.
    whole = path.read_bytes()
    for size in (len(whole) - 8, len(whole) // 2, 3):
        path.write_bytes(whole[:size])
        assert path.name in server.fails("ingest", "d", path)
    assert server.describe("d")["samples"] == 3


def test_roles_keep_all_bits_and_labels_their_numbers(server, parquet):
    keys = [2**63 - 1, -(2**63), 2**53 + 1]
    flags = ("--key-column", "ID", "--label-column", "y", "--timestamp-column", "at")
    flags += ("--weight-column", "w", "--timestamp-unit", "ms")
    server.run(
        "ingest",
        "d",
        parquet({"id": keys, "y": ["b", "a", "b"], "at": [DAY] * 3, "w": [1, 2, 3]}),
        *flags,
    )
    later = {
        "W": [0.5, 0],
        "at": ["2024-01-02T01:00:00+01:00", "7"],
        "y": ["c", "a"],
        "id": ["5", "6"],
    }
    server.run("ingest", "d", parquet(later), *flags)
    found = server.dump("d")
    assert found["keys"] == [*keys, 5, 6]
    assert (found["labels"], server.describe("d")["label_names"]) == (
        [0, 1, 0, 2, 1],
        ["b", "a", "c"],
    )
    assert found["timestamps"] == [SECONDS * 1000] * 4 + [7]
    assert found["weights"] == [1, 2, 3, 0.5, 0]


@pytest.mark.parametrize(
    ("column", "flags", "words"),
    [
        ([1, None], ("--key-column", "x"), "is null"),
        (pa.array([1, 2**63], pa.uint64()), ("--key-column", "x"), "does not fit int64"),
        ([1.0, 2.0**60], ("--key-column", "x"), "lost digits"),
        ([1.0, 1.5], ("--label-column", "x"), "1.5"),
        (["cat", "Cat"], ("--label-column", "x"), "--text-column"),
        ([1.0, -1.0], ("--weight-column", "x"), "not negative"),
        (
            [DAY, DAY + datetime.timedelta(milliseconds=1)],
            ("--timestamp-column", "x"),
            "--timestamp-unit",
        ),
        ([[1], [None]], ("--tensor-column", "x"), "null inside a list"),
        ([[1], [1, 2]], ("--tensor-column", "x"), "a list of 2"),
        ([1.0, None], ("--pack", "p"), "--nullable"),
        ([1.0, 1e300], ("--pack", "p"), "too large"),
        ([{"bytes": b"a", "path": None}, {"bytes": None, "path": "b.png"}], (), "not its bytes"),
    ],
)
def test_a_bad_value_is_named_by_file_row_and_column(server, parquet, column, flags, words):
    message = server.fails("ingest", "d", parquet({"x": column}), *flags)
    assert 't.parquet": row 2, column "x"' in message and words in message
    assert server.names() == []


def test_flags_choose_and_shape_the_columns(server, parquet):
    path = parquet(
        {"a": [1, 2], "b": [True, False], "e": [[1.0, 2.0], None], "n": [7, 8]}
        | {"m": [{"x": 1, "y": "p"}, None], "o": [{"x": 1}, {"x": 2}], "z": [{"x": 1}, {"x": 2}]}
    )
    flags = (
        "--tensor-column",
        "E",
        "--text-column",
        "n",
        "--text-column",
        "o",
        "--drop-column",
        "z",
    )
    server.run("ingest", "d", path, *flags, "--drop-column", "m.x", "--pack", "p")
    assert server.dump("d")["fields"] == {
        "p": [[1, 1], [2, 0]],
        "e": [[1, 2], None],
        "n": ["7", "8"],
        "m.y": ["p", None],
        "o": ['{"x":1}', '{"x":2}'],
    }
    assert types(server)["e"] == "nullable float64[2]"
    server.run("ingest", "keys", path, "--keys-only", "--key-column", "z.x")
    assert server.dump("keys")["keys"] == [1, 2]
    assert '"m.y"' in server.fails("ingest", "e", path, "--drop-column", "typo")
    assert "CSV" in server.fails("ingest", "e", path, "--delimiter", ";")


def test_files_widen_each_other_and_an_append_takes_the_datasets_types(server, parquet):
    first = parquet({"x": pa.array([1], pa.int32()), "t": [[]], "s": [None]}, "a.parquet")
    second = parquet({"s": ["a"], "T": [[[1.5]]], "x": [0.5]}, "b.parquet")
    assert "widened" in notes(server, "ingest", "d", first, second)
    assert types(server) == {"x": "float64", "t": "float64[*, 1]", "s": "nullable text"}
    assert "takes the dataset's float64" in notes(server, "ingest", "d", first)
    assert server.dump("d")["fields"] == {
        "x": [1, 0.5, 1],
        "t": [[], [1.5], []],
        "s": [None, "a", None],
    }
    for x, words in [([2**53 + 1], "exactly"), ([None], "--nullable"), (["1"], "schema mismatch")]:
        assert words in server.fails("ingest", "d", parquet({"x": x, "t": [[]], "s": [None]}))
    assert "lacks" in server.fails("ingest", "d", parquet({"x": [1]}))
    assert "lacks every column" in server.fails("ingest", "e", first, parquet({"z": [1]}))


def test_a_column_that_some_files_lack_is_null_in_them(server, parquet, write):
    shards = [parquet({"x": [1]}, "a.parquet"), parquet({"s": ["b"], "x": [2]}, "b.parquet")]
    texts = [write("a.csv", "x\n1\n"), write("b.csv", "s,x\nb,2\n")]
    for name, paths in {"d": shards, "csv": texts}.items():
        assert '"s" is in 1 of the 2 files' in notes(server, "ingest", name, *paths)
        assert 'lacks the field "s"' in notes(server, "ingest", name, paths[0])
        assert server.dump(name)["fields"] == {"x": [1, 2, 1], "s": [None, "b", None]}


def test_fractions_of_a_second_and_nulls_inside_lists_need_no_flag(server, parquet):
    times = [DAY, DAY + datetime.timedelta(microseconds=1)]
    path = parquet({"t": times, "n": [[1], [None]]}, use_deprecated_int96_timestamps=True)
    said = notes(server, "ingest", "d", path)
    assert all(words in said for words in ("counts time in us", "JSON", "INT96"))
    server.run("ingest", "d", parquet({"t": pa.array([DAY], pa.timestamp("s")), "n": [[2]]}))
    start = SECONDS * 10**6
    assert server.dump("d")["fields"] == {
        "t": [start, start + 1, start],
        "n": ["[1]", "[null]", "[2]"],
    }


def test_a_footer_that_counts_no_rows_yields_to_the_row_groups(server, parquet):
    path = parquet({"x": range(37)}, row_group_size=20)
    # In Thrift's compact form, the count is the field before the list of row groups.
    before, count, after = path.read_bytes().rpartition(b"\x16\x4a\x19\x2c")
    path.write_bytes(before + count.replace(b"\x4a", b"\0") + after)
    assert pq.read_metadata(path).num_rows == 0
    server.run("ingest", "d", path)
    assert server.dump("d")["fields"] == {"x": [*range(37)]}


@pytest.mark.parametrize("way", ["save_to_disk", "to_parquet"])
def test_hugging_face_keeps_its_images_classes_and_arrays(server, tmp_path, way):
    import datasets

    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["z", "a", "m"])}
    features |= {
        "ids": datasets.List(datasets.Value("int32")),
        "grid": datasets.Array2D((1, 2), "int8"),
    }
    images = [{"bytes": b"one", "path": "1.png"}, {"bytes": b"two", "path": None}]
    columns = {"image": images, "label": [2, 0], "ids": [[5], [6, 7]], "grid": [[[1, 2]], [[3, 4]]]}
    path = tmp_path / ("t.parquet" if way == "to_parquet" else "saved")
    getattr(datasets.Dataset.from_dict(columns, datasets.Features(features)), way)(str(path))
    server.run("ingest", "d", path, "--label-column", "label")
    assert types(server) == {
        "image": "bytes",
        "image.path": "nullable text",
        "ids": "int32[*]",
        "grid": "int8[1, 2]",
    }
    found = server.dump("d")
    assert (found["labels"], server.describe("d")["label_names"]) == ([2, 0], ["z", "a", "m"])
    assert decoded(found["fields"]["image"]) == [b"one", b"two"]


def test_folders_named_for_a_column_give_it_back(server, tmp_path):
    table = pa.table({"x": [1, 2, 3], "year": [2024, 2023, 2023], "kind": ["a/b", None, "7"]})
    pq.write_to_dataset(table, tmp_path / "t", partition_cols=["year", "kind"])
    server.run("ingest", "d", tmp_path / "t")
    assert server.dump("d")["fields"] == {
        "x": [3, 2, 1],
        "kind": ["7", None, "a/b"],
        "year": [2023, 2023, 2024],
    }


def test_a_folders_value_fills_the_files_nulls(server, write, tmp_path):
    write("t/lang=de/a.jsonl", '{"x": 1}\n{"x": 2, "lang": "en"}\n{"x": 3, "lang": null}')
    server.run("ingest", "d", tmp_path / "t")
    assert server.dump("d")["fields"]["lang"] == ["de", "en", "de"]


def test_long_files_keep_each_value_with_its_key(server, parquet):
    draw = random.Random(7)
    lists = [[key] * draw.randrange(4) for key in range(150_000)]
    lists[-1] = None
    path = parquet({"t": lists, "s": list(map(json.dumps, lists))}, row_group_size=70_001)
    server.run("ingest", "d", path)
    found = server.dump("d")["fields"]
    assert found["t"] == lists == list(map(json.loads, found["s"]))


def test_damage_never_crashes(server, parquet, tmp_path):
    table = pa.table({name: column for name, (column, _, _) in COLUMNS.items()})
    draw = random.Random(3)
    for path in (parquet(table, compression="none"), save(table, tmp_path / "t.arrow", "stream")):
        whole = path.read_bytes()
        for _ in range(25):
            damaged = bytearray(whole)
            damaged[draw.randrange(len(whole))] ^= 1 << draw.randrange(8)
            path.write_bytes(damaged)
            process = server.spawn("ingest", "d", path, "--dry-run")
            process.communicate(timeout=60)
            assert process.returncode in (0, 1)
