"""The tables that `croupier annotate` takes."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest

from .helpers import notes, types


@pytest.fixture(autouse=True)
def pets(client):
    fields = {"age": np.arange(4, dtype=np.uint8), "File": ["007", "7", "a.png", "b.png"]}
    client.append("d", fields, labels=["cat", "dog", "cat", "cat"], timestamps=[5, 6, 7, 8])


def column(client, source, name):
    return client.get(source, range(4))[name].tolist()


def test_every_table_format_gives_the_same(server, client, write, parquet, tmp_path):
    table = pa.table({"Key": [3, 1], "Label": ["dog", "cat"], "age": [9, 8], "loss": [0.5, 2.0]})
    pyarrow.feather.write_feather(table, tmp_path / "t.arrow")
    files = [
        write("t.csv", "Key,Label,age,loss\n3,dog,9,0.5\n1,cat,8,2\n"),
        write("n.csv", "keys;labels;AGE;loss\r\n3;1;009;0,5\r\n1;0;8;2\r\n"),
        write("t.jsonl", "".join(json.dumps(row) + "\n" for row in table.to_pylist())),
        parquet(table),
        tmp_path / "t.arrow",
    ]
    for file in files:
        assert server.run("annotate", "d", file.name, file) == (
            f'annotated 2 of the 4 samples of "d" as "{file.name}"\n'
            'replaced: the labels, the field "age"\n'
            'added: the field "loss" (float64)\n'
        )
        assert column(client, file.name, "labels") == [0, 0, 0, 1]
        assert column(client, file.name, "age") == [0, 8, 2, 9]
        assert types(server, file.name) == {**types(server), "loss": "nullable float64"}


def test_text_stays_text(server, client, write):
    server.run("annotate", "d", "a", write("t.csv", "key,file\n2,008\n3,1e3\n"))
    assert column(client, "a", "File") == ["007", "7", "008", "1e3"]


def test_classes_that_are_named_by_numbers_go_by_name(server, client, write):
    client.append("n", keys=range(4), labels=["2", "1", "0", "0"])
    server.run("annotate", "n", "a", write("t.csv", "key,label\n3,2\n"))
    assert column(client, "a", "labels") == [0, 1, 2, 0]


def test_an_export_can_be_edited_and_brought_back(server, client, tmp_path):
    server.run("export", "d", tmp_path / "d.parquet")
    server.run("annotate", "d", "same", tmp_path / "d.parquet")
    assert server.dump("same")["fields"] == server.dump("d")["fields"]
    frame = pd.read_parquet(tmp_path / "d.parquet")
    frame.loc[0, ["label", "age"]] = "dog", 40
    frame.to_csv(tmp_path / "d.csv")
    said = notes(server, "annotate", "d", "a", tmp_path / "d.csv")
    assert "timestamps cannot be changed" in said and '"column_1" is left out' in said
    assert types(server, "a") == types(server)
    assert column(client, "a", "labels") == [1, 1, 0, 0]
    assert column(client, "a", "age") == [40, 1, 2, 3]
    output = server.run("annotate", "d", "b", tmp_path / "d.csv", "--column", "label")
    assert output.endswith("replaced: the labels\n")
    assert column(client, "b", "age") == [0, 1, 2, 3]


def test_a_field_keeps_a_roles_name(server, client, write):
    client.append("w", {"weight": [70, 71, 72, 73]})
    output = server.run("annotate", "w", "a", write("t.csv", "key,weight,_weight\n1,60,2\n"))
    assert output.endswith('replaced: the field "weight"\nadded: the weights\n')
    assert column(client, "a", "weight") == [70, 60, 72, 73]
    assert column(client, "a", "weights") == [1, 2, 1, 1]


def test_samples_are_found_by_text_ids(server, client, write):
    file = write("t.csv", "file,label\n7,cat\n007,dog\n")
    assert server.run("annotate", "d", "a", file, "--id-field", "File").endswith("the labels\n")
    other = write("u.csv", "name,label\n7,cat\n007,dog\n")
    server.run("annotate", "d", "b", other, "--id-field", "File", "--key-column", "name")
    assert column(client, "a", "labels") == column(client, "b", "labels") == [1, 0, 0, 0]


def test_more_ids_than_one_search_takes(server, client, parquet):
    ids = np.arange(270_000).astype(str)
    client.append("big", {"id": pa.array(ids)})
    file = parquet({"id": ids[::-1], "n": np.arange(len(ids))[::-1]})
    server.run("annotate", "big", "a", file, "--id-field", "id")
    keys = np.arange(0, len(ids), 13)
    assert np.array_equal(client.get("a", keys).n, keys)


def test_labels_do_not_become_a_field_unnoticed(server, client, write):
    for name, value in [("y", 1), ("new_label", 1), ("species", "dog")]:
        file = write("t.csv", f"key,{name}\n0,{value}\n")
        assert "--label-column if it has the labels" in server.fails("annotate", "d", "a", file)
    server.run("annotate", "d", "a", file, "--label-column", "species")
    assert column(client, "a", "labels") == [1, 1, 0, 0]
    assert "added: the field" in server.run("annotate", "d", "b", file, "--column", "species")


def test_a_fault_refuses_the_whole_table(server, write):
    for text, flags, message in [
        ("id,label\n0,dog\n", [], "give --key-column, or --id-field"),
        ("key,label\na.png,dog\n", [], "for text ids, give --id-field"),
        ("key,label\n0,dog\n", ["--id-field", "File"], '--id-field "File" is not among'),
        ("key,label\n0,dog\n", ["--column", "age"], '--column "age" is not among'),
        ("key,label\n0,dog\n9,dog\n", [], "9"),
        ("key,label\n0,Dog\n", [], "another spelling"),
        ("key,label\n0,2\n", [], "none with the number 2"),
        ("key,label\n0,dog\n1,\n", [], "row 3"),
        ("key,age\n0,1\n1,256\n", [], 'row 3, column "age"'),
        ("key,age\n0,1\n1,\n", [], "--nullable allows it"),
        ("key\n0\n", [], "only keys"),
    ]:
        assert message in server.fails("annotate", "d", "a", write("t.csv", text), *flags), text
    assert server.names() == ["d"]


def test_a_dry_run_stores_nothing_and_exist_ok_nothing_new(server, write):
    file = write("t.csv", "key,age\n0,\n")
    assert server.run("annotate", "d", "a", file, "--nullable", "--dry-run") == (
        'read 1 rows\nreplaced: the field "age"\na dry run: nothing was stored\n'
    )
    assert server.names() == ["d"]
    for _ in range(2):
        server.run("annotate", "d", "a", file, "--nullable", "--exist-ok")
    assert types(server, "a")["age"] == "nullable uint8"


def test_large_integers_come_from_csv_exactly(server, client, write):
    client.append("n", {"u": np.zeros(4, np.uint64), "i": np.zeros(4, np.int64)})
    rows = f"key,u,i\n0,{2**64 - 3},{2**53 + 1}\n1,7.0,1e3\n"
    server.run("annotate", "n", "a", write("t.csv", rows))
    assert column(client, "a", "u") == [2**64 - 3, 7, 0, 0]
    assert column(client, "a", "i") == [2**53 + 1, 1000, 0, 0]
    for name, cell in ("u", -1), ("u", 2**64), ("i", 2**63), ("i", "9.007199254740993e15"):
        file = write("bad.csv", f"key,{name}\n0,{cell}\n")
        assert "int64 exactly" in server.fails("annotate", "n", "b", file)


def test_a_json_field_comes_back_from_pandas(server, client, write, tmp_path):
    tags = [["a"], ["b", "c"], [], ["d"]]
    client.append("j", {"tags": tags})
    server.run("export", "j", tmp_path / "j.parquet")
    frame = pd.read_parquet(tmp_path / "j.parquet")
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv", index=False)
    client.annotate("j", "frame", frame, keys="key")
    for name in "t.parquet", "t.csv":
        server.run("annotate", "j", name, tmp_path / name)
    assert [column(client, name, "tags") for name in ("frame", "t.parquet", "t.csv")] == [tags] * 3
    for cell in "a", "7", "[1", "[]x", "", "[]\0":
        file = write("bad.csv", f"key,tags\n0,{cell}\n")
        assert "must spell a list" in server.fails("annotate", "j", "b", file)


def test_an_empty_cell_for_a_nullable_text_is_noted(server, client, write):
    client.append("n", {"lang": [None, "de"]})
    for name, cell in ("empty", ""), ("word", "NA"):
        said = notes(server, "annotate", "n", name, write("t.csv", f"key,lang\n0,{cell}\n"))
        assert ("empty texts and not nulls" in said) == (cell == "")
