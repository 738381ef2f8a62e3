"""Folders with a manifest, a log or a table of their media, and patterns of names."""

import json
import os

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .helpers import notes, tar, types, values


def test_a_saved_dataset_is_read_by_its_state(server, client, tmp_path):
    saved = tmp_path / "saved"
    datasets.Dataset.from_dict({"x": range(6)}).save_to_disk(saved, num_shards=2)
    datasets.Dataset.from_dict({"x": [7, 8, 9]}).save_to_disk(saved)
    assert "does not list left out: 2" in notes(server, "ingest", "d", saved)
    assert values(client) == {"x": [7, 8, 9]}
    assert notes(server, "ingest", "all", saved / "*.arrow").count("does not list it") == 2

    for splits in (("a", "old"), ("a", "b")):
        parts = {name: datasets.Dataset.from_dict({"x": [len(name)]}) for name in splits}
        datasets.DatasetDict(parts).save_to_disk(tmp_path / "splits")
    server.run("ingest", "splits", tmp_path / "splits")
    assert values(client, "splits") == {"x": [1, 1]}

    (saved / "data-00000-of-00001.arrow").unlink()
    assert "which is missing" in server.fails("ingest", "e", saved)
    (saved / "state.json").write_text('{"_data_files": [')
    assert "damaged" in server.fails("ingest", "e", saved)


def test_a_parquet_summary_says_which_files_count(server, client, tmp_path):
    for numbers in ([1, 2], [3]):
        table, footers = pa.table({"x": numbers, "part": numbers}), []
        pq.write_to_dataset(table, tmp_path / "t", ["part"], metadata_collector=footers)
        pq.write_metadata(table.drop_columns("part").schema, tmp_path / "t/_metadata", footers)
    server.run("ingest", "d", tmp_path / "t")
    assert values(client) == {"x": [3], "part": [3]}


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(server, parquet, write, tmp_path, log, name):
    path = parquet({"x": [1]}, "lake/t/data/day=1/0.parquet")
    write(f"lake/t/{log}", "{}")
    for folder in ("lake", "lake/t", "lake/t/data", "lake/t/data/day=1"):
        assert name in server.fails("ingest", "d", tmp_path / folder, "--format", "parquet")
    assert name in server.fails("ingest", "d", tmp_path / "lake/t")
    assert name in notes(server, "ingest", "d", path)


@pytest.mark.parametrize(
    ("shard", "name"), [("shard.00000.mds", "Mosaic"), ("chunk-0-0.bin", "LitData")]
)
def test_another_loaders_shards_are_no_tokens(server, write, shard, name):
    write("in/index.json", "{}")
    assert name in server.fails(
        "ingest", "d", write(f"in/{shard}", bytes(8)).parent, "--sequence-length", 2
    )


@pytest.mark.parametrize(("ending", "field"), [("wav", "audio"), ("png", "image")])
@pytest.mark.parametrize("table", ["csv", "jsonl", "parquet"])
def test_media_go_in_with_their_table(
    server, client, write, parquet, tmp_path, ending, field, table
):
    names = [f"b.{ending}", f"é/a.{ending}", f"c.{ending}"]
    for name in [*names, f"unlisted.{ending}"]:
        write(f"in/train/{name}", name * 10**5)
    rows = [{"file_name": name, "text": f"of {name}", "y": "ab"[len(name) % 2]} for name in names]
    if table == "parquet":
        parquet(pa.Table.from_pylist(rows), "in/train/metadata.parquet")
    elif table == "jsonl":
        write("in/train/metadata.jsonl", "\n".join(map(json.dumps, rows)))
    else:
        write(
            "in/train/metadata.csv",
            "File_Name;text;y\n" + "\n".join(";".join(row.values()) for row in rows),
        )
    assert "no table names are left out: 1" in notes(
        server, "ingest", "d", tmp_path / "in", "--label-column", "y"
    )
    assert values(client) == {
        field: [(name * 10**5).encode() for name in names],
        f"{field}.path": [f"train/{name}" for name in names],
        "text": [row["text"] for row in rows],
    }
    server.run("ingest", "table", tmp_path / "in", "--format", table)
    assert [*types(server, "table")] == ["file_name", "text", "y"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("file_name,n\na.wav,1\ngone.wav,2\n", 'row 3, column "file_name": "gone.wav"'),
        ("file_name,n\n../secret.wav,1\n", "outside"),
        ("file_name,n\n,1\n", "names no file"),
        ("name,n\na.wav,1\n", 'no column "file_name"'),
    ],
)
def test_a_bad_table_of_media_is_refused(server, write, table, words):
    write("secret.wav", "x")
    write("in/a.wav", "x")
    assert words in server.fails("ingest", "d", write("in/metadata.csv", table).parent)
    assert server.names() == []


def test_editors_droppings_are_left_out(server, client, write, tmp_path):
    dropped = [
        "ant/.ipynb_checkpoints/0-checkpoint.png",
        ".ipynb_checkpoints/1.png",
        "ant/@eaDir/0.png",
    ]
    for name in ["ant/0.png", *dropped]:
        write(f"in/{name}", "x")
    assert "left out: 3" in notes(server, "ingest", "d", tmp_path / "in")
    assert values(client)["path"] == ["ant/0.png"] and server.describe("d")["label_names"] == [
        "ant"
    ]
    shard = write("s.tar", tar([(name, b"x") for name in ["ant/0.png", *dropped]]))
    assert "left out: 3" in notes(server, "ingest", "shard", shard)
    assert values(client, "shard")["__key__"] == ["ant/0"]


def test_patterns_give_their_files_in_a_stated_order(server, client, write, tmp_path):
    for number, name in enumerate(["s-008", "s-009", "s-010", "sub/deep/s-1", ".s-2", "[x]*"]):
        write(f"in/{name}.csv", f"x\n{number}\n")
    (tmp_path / "in/dangling").symlink_to("nowhere")
    for index, (pattern, expected) in enumerate(
        [
            ("in/s-{008..010}.csv", [0, 1, 2]),
            ("in/s-{010..008}.csv", [2, 1, 0]),
            ("in/s-0{10,0?}.csv", [2, 0, 1]),
            ("in/*s-*.csv", [0, 1, 2]),
            ("i?/s-00[9].csv", [1]),
            ("in/sub/**/*.csv", [3]),
            ("in/sub/**/*", [3]),
            ("in/[x]*.csv", [5]),
        ]
    ):
        server.run("ingest", index, f"{tmp_path}/{pattern}")
        assert values(client, str(index)) == {"x": expected}, pattern
    for pattern, words in [
        ("s-{008..011}.csv", 's-011.csv": No such file'),
        ("*.tar", "no file matches"),
        ("{0..99999999999}", "limit"),
        ("{0..999}" * 9, "limit"),
    ]:
        assert words in server.fails("ingest", "d", f"{tmp_path}/in/{pattern}")


def test_a_deep_pattern_passes_over_pipes_and_refuses_a_broken_link(server, write, tmp_path):
    write("in/a/1.csv", "x\n1\n")
    os.mkfifo(tmp_path / "in/pipe")
    server.run("ingest", "d", tmp_path / "in/**/*.csv")
    assert server.dump("d")["fields"] == {"x": [1]}
    (tmp_path / "in/unmounted").symlink_to(tmp_path / "nowhere")
    assert "unmounted" in server.fails("ingest", "e", tmp_path / "in/**/*.csv")
