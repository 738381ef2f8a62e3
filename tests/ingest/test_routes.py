"""One table gives one dataset, whether a file or Python brings it."""

import json
import random
import subprocess
import sys
import warnings
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import croupier

from .helpers import notes, types, values

CHAT = [{"role": "user", "content": 'é "a"\n'}, {"role": "bot", "content": ""}]
MAKERS = {
    "count": lambda draw: draw.randrange(-(2**63), 2**63),
    "real": lambda draw: draw.random(),
    "flag": lambda draw: draw.random() < 0.5,
    "word": lambda draw: draw.choice(["a b", "é,", 'x"']),
    "tokens": lambda draw: [1] * draw.randrange(1, 4),
    "boxes": lambda draw: [[0.5, 1.5]] * draw.randrange(1, 3),
    "mask": lambda draw: [[draw.randrange(9)] * draw.randrange(1, 4)] * draw.randrange(1, 4),
    "rings": lambda draw: [[0.5], [1.5] * draw.randrange(2, 4)],
    "gaps": lambda draw: [1, None][: draw.randrange(1, 3)],
    "tags": lambda draw: ["x", "é"][: draw.randrange(1, 3)],
    "messages": lambda draw: CHAT[: draw.randrange(1, 3)],
    "objects": lambda draw: {"bbox": [[1.5, 2.5]], "category": [draw.randrange(5)]},
}
FLAT = ("count", "real", "flag", "word")


@pytest.mark.filterwarnings("ignore:.*stored as JSON")
@pytest.mark.parametrize("seed", range(8))
def test_every_route_gives_the_same_identity(server, client, tmp_path, write, seed):
    draw = random.Random(seed)
    names = [*MAKERS] if seed == 0 else draw.sample(FLAT if seed < 3 else [*MAKERS], 4)
    rows = [
        {"y": draw.choice("ab")}
        | {
            name: None
            if seed % 2 and row and name != "word" and draw.random() < 0.2
            else MAKERS[name](draw)
            for name in names
        }
        for row in range(30)
    ]
    table = pa.Table.from_pylist(rows)
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=7)
    pyarrow.feather.write_feather(table, tmp_path / "t.feather")
    datasets.Dataset(table).save_to_disk(tmp_path / "t.saved")
    write("t.jsonl", "\n".join(map(json.dumps, rows)))
    write("t.json", json.dumps(rows, indent=2))
    if set(names) <= set(FLAT):
        table.to_pandas(types_mapper=pd.ArrowDtype).to_csv(tmp_path / "t.csv", index=False)
    for path in tmp_path.glob("t.*"):
        server.run("ingest", path.name, path, "--label-column", "y")
    for name, data in {
        "d": rows,
        "generator": iter(rows),
        "columns": table.to_pydict(),
        "arrays": dict(zip(table.column_names, table.columns, strict=True)),
        "table": table,
        "stream": table.to_reader(),
        "hub": datasets.Dataset(table),
        "frame": table.to_pandas(types_mapper=pd.ArrowDtype),
    }.items():
        client.append(name, data, labels="y")
    first = server.describe("d")
    for name in server.names():
        assert server.describe(name) == first | {"name": name}
    found = values(client)
    for name in set(names) - {*FLAT, "objects"}:
        assert found[name] == [row[name] for row in rows]


def test_lists_of_images_and_turns_with_images_come_back(server, client, tmp_path, write):
    image = datasets.Image()
    turn = {"text": datasets.Value("string"), "image": image, "score": datasets.Value("float32")}
    features = datasets.Features(
        cover=image, images=datasets.List(image), turns=datasets.List(turn)
    )
    one, two = ({"bytes": None, "path": str(write(name, name))} for name in ("1.png", "2.png"))
    columns = {
        "cover": [one, two, None],
        "images": [[one, two], [], None],
        "turns": [
            [{"text": "é", "image": two, "score": 0.5}],
            [{"text": None, "image": None, "score": np.inf}],
            [],
        ],
    }
    data = datasets.Dataset.from_dict(columns, features)
    client.append("d", data)
    assert values(client) == {
        "cover": [b"1.png", b"2.png", None],
        "cover.path": ["1.png", "2.png", None],
        "images": [[b"1.png", b"2.png"], [], None],
        "turns": [
            [{"text": "é", "image": b"2.png", "score": 0.5}],
            [{"text": None, "image": None, "score": np.inf}],
            [],
        ],
    }
    data.save_to_disk(tmp_path / "saved")
    server.run("ingest", "saved", tmp_path / "saved")
    assert server.describe("saved") == server.describe("d") | {"name": "saved"}
    pq.write_table(data.data.table.select(["images"]), tmp_path / "paths.parquet")
    assert "not its bytes" in server.fails("ingest", "e", tmp_path / "paths.parquet")


def test_arrays_keep_their_shapes_and_their_type_across_chunks(server, client):
    masks = [np.full((1500, 1500), 1, np.uint8)] * 2 + [
        np.arange(6, dtype=np.uint8).reshape(2, 3),
        None,
    ]
    client.append("d", [{"mask": mask} for mask in masks])
    assert types(server) == {"mask": "nullable npy"}
    client.append("d", {"mask": np.ones((1, 4, 2, 2), bool)})
    back = client.get("d", range(5)).torch()["mask"]
    assert back[2].dtype == np.uint8 and np.array_equal(back[2], masks[2]) and back[3] is None
    assert (back[0].shape, back[4].shape, back[4].dtype) == ((1500, 1500), (4, 2, 2), bool)
    with pytest.raises(ValueError, match="no rows to pad"):
        back.padded()
    client.append("d", ({"mask": np.full((1024, 1024), 0.1, t)} for t in ("f4", "f8")))
    assert client.get("d", 6)["mask"][0][0, 0] == 0.1
    with pytest.warns(UserWarning, match="empty array"):
        client.append("d", {"mask": [np.ones((2, 4)), np.ones((0, 6))]})
    with pytest.raises(ValueError, match="make no array"):
        client.append("d", {"mask": [[[1], [2, 3]]]})


def test_golden_encodings_are_read_and_written_as_in_the_fixture(server, client):
    expected = {
        "json": [CHAT, []],
        "cbor": [[{"n": -1, "x": 0.1, "ok": True, "text": "é", "data": b"\0"}], None],
        "npy": [[[1, 2]], [[3], [4]]],
    }
    server.run("ingest", "d", Path(__file__).parents[1] / "fixtures/encodings1.parquet")
    assert values(client) == expected
    client.append("again", expected)
    assert server.describe("again") == server.describe("d") | {"name": "again"}


def test_datasets_with_plain_json_or_no_paths_still_take_appends(server, client, write):
    row = {"tags": ["a"], "mask": [[1], [2]]}
    path = write("t.jsonl", json.dumps(row))
    server.run("ingest", "d", path, "--text-column", "tags", "--text-column", "mask")
    server.run("ingest", "d", path)
    client.append("d", [row])
    assert values(client) == {"tags": ['["a"]'] * 3, "mask": ["[[1],[2]]"] * 3}

    client.append("images", {"image": [b"one"]})
    client.append("images", pa.table({"image": [{"bytes": b"two", "path": "2.png"}]}))
    assert values(client, "images") == {"image": [b"one", b"two"]}

    for images in ([{"bytes": b"1", "path": "1.png"}], [{"bytes": b"2", "path": None}], [b"3"]):
        client.append("paths", pa.table({"image": images}))
    assert values(client, "paths")["image.path"] == ["1.png", "", ""]

    client.append("tags", {"tags": [["a"]]})
    for late in ({"tags": ["b"]}, [{"tags": [str(n)] * 10**5} for n in range(6)] + [{"tags": "b"}]):
        with pytest.raises(ValueError, match="schema mismatch|holds list and str"):
            client.append("tags", late)


def test_python_has_the_flags_for_columns_and_hears_the_notes(server, client, write):
    path = write("t.csv", "rooms,price,id,code\n2,$12.5,16777217,7\n")
    said = notes(server, "ingest", "d", path, "--vector", "x", "--text-column", "code")
    assert '"price" holds something other' in said and '"id" has whole numbers' in said
    server.run("ingest", "old", path, "--pack", "x", "--text-column", "code")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        client.append(
            "py",
            pd.read_csv(path).assign(z=object()),
            vector="x",
            text_columns="code",
            drop_columns=["z"],
        )
    assert [f"note: {each.message}" for each in caught] == said.splitlines()
    assert {each.filename for each in caught} == {__file__}
    assert len({source.identity for source in client.list()}) == 1
    with warnings.catch_warnings(), pytest.raises(UserWarning):
        warnings.simplefilter("error")
        client.append("e", {"id": [2**24 + 1]}, vector="x")
    with pytest.raises(ValueError, match='drop_columns= "--vector" is not among'):
        client.append("e", {"a": [1]}, drop_columns="--vector")
    assert "e" not in server.names()


def test_a_format_does_not_reorder_the_columns_of_a_vector(client):
    data = datasets.Dataset.from_dict({"z": [1], "b": [2], "m": [3]})
    client.append("d", data.with_format(None, ["m", "z", "b"]), vector="v")
    assert values(client) == {"v": [[1, 2, 3]]}


def test_periods_are_not_taken_for_seconds(client):
    frame = pd.DataFrame({"p": pd.period_range("2020", periods=1, freq="M")})
    with pytest.raises(ValueError, match="to_timestamp"):
        client.append("d", frame, timestamps="p")
    with pytest.warns(UserWarning, match="periods"):
        client.append("d", frame)


def test_a_stream_that_falls_short_of_its_length_is_refused(client):
    class Spent:
        def __init__(self):
            self.left = [1, 2]

        def __len__(self):
            return 2

        def __arrow_c_stream__(self, requested_schema=None):
            return pa.table(
                {"x": pa.array(vars(self).pop("left", []), "int64")}
            ).__arrow_c_stream__()

    with pytest.raises(croupier.InvalidArgumentError, match="length 2, but its stream has 0"):
        client.append("d", Spent())
    assert client.list() == []


def test_numpy_is_all_that_an_append_needs(server, client):
    code = """
import sys
sys.modules["pyarrow"] = None
import croupier
croupier.Client(sys.argv[1]).append("d", [{"tags": ["a"], "m": {"x": [1]}}])
"""
    subprocess.run([sys.executable, "-c", code, server.address], check=True)
    assert values(client) == {"tags": [["a"]], "m.x": [[1]]}
