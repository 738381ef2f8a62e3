"""Classes keep their numbers, and labels that a window cannot mix are pointed out."""

import io

import datasets
import numpy as np
import pandas as pd
import pytest

from .helpers import notes

LABEL = ("--label-column", "y")


def named(server, source):
    return server.describe(source)["label_names"], server.dump(source)["labels"]


def test_splits_get_the_same_numbers_or_a_note(server, write):
    assert "note" not in notes(server, "ingest", "train", write("a.csv", "y\ngood\nbad\n"), *LABEL)
    test = write("b.csv", "y\nbad\ngood\n")
    said = notes(server, "ingest", "plain", test, *LABEL)
    assert '"good" has the number 1 here, but 0 in "train"' in said and "--labels-like" in said
    for name, flags in {
        "like": ("--labels-like", "train"),
        "listed": ("--label-names", "good, bad"),
        "repeated": ("--label-names", "good", "--label-names", "bad"),
    }.items():
        assert "note" not in notes(server, "ingest", name, test, *LABEL, *flags)
        assert named(server, name) == (["good", "bad"], [1, 0])
    assert " bad" in server.run(
        "ingest", "dry", test, *LABEL, "--labels-like", "train", "--dry-run"
    )
    assert "has the number 1 and not 0" in notes(
        server, "ingest", "plain", test, *LABEL, "--labels-like", "train"
    )
    more = write("c.csv", "y\nugly\nbad\n")
    assert '"ugly"' in notes(server, "ingest", "more", more, *LABEL, "--labels-like", "train")
    assert named(server, "more") == (["good", "bad", "ugly"], [2, 1])


def test_a_split_may_lack_a_class_folder(server, write, tmp_path):
    for name in ("train/ant", "train/bee", "train/cat", "val/ant", "val/cat"):
        write(f"{name}/0.png", name)
    server.run("ingest", "train", tmp_path / "train")
    assert '"cat" has the number 1 here' in notes(server, "ingest", "plain", tmp_path / "val")
    server.run("ingest", "val", tmp_path / "val", "--labels-like", "train")
    assert named(server, "val") == (["ant", "bee", "cat"], [0, 2])


def test_an_export_that_pandas_has_changed(server, client, tmp_path):
    client.append("d", labels=["cat", "cat", "dog", "dog"])
    server.run("export", "d", path := tmp_path / "d.parquet")
    frame = pd.read_parquet(path)
    frame.loc[0, "label"] = "dog"
    frame.to_parquet(path)
    assert "--labels-like" in notes(server, "ingest", "plain", path, "--label-column", "label")
    server.run("ingest", "file", path, "--label-column", "label", "--labels-like", "d")
    client.append("frame", frame, labels="label", labels_like="d")
    assert named(server, "file") == named(server, "frame") == (["cat", "dog"], [1, 0, 1, 1])
    with pytest.warns(UserWarning, match="labels_like="):
        client.append("other", frame, labels="label")


def test_integers_are_places_unless_the_table_names_them(server, client, write, tmp_path):
    records = write("r.bin", bytes([1, 9, 0, 9]))
    server.run(
        "ingest", "r", records, "--record-size", 2, "--label-size", 1, "--label-names", "a,z"
    )
    assert named(server, "r") == (["a", "z"], [1, 0])
    server.run(
        "ingest",
        "r",
        write("t.npy", npy(np.uint8([[9]]))),
        "--labels-file",
        write("y.npy", npy(np.array([1]))),
        "--labels-like",
        "r",
    )
    assert named(server, "r") == (["a", "z"], [1, 0, 1])

    data = datasets.Dataset.from_dict(
        {"y": [0, 0, 1]}, datasets.Features(y=datasets.ClassLabel(names=["z", "a"]))
    )
    data.to_parquet(tmp_path / "t.parquet")
    server.run("ingest", "file", tmp_path / "t.parquet", *LABEL, "--labels-like", "r")
    client.append("hub", data, labels="Y", labels_like="r")
    with pytest.warns(UserWarning, match="keeps its name"):
        client.append("listed", data, labels="y", label_names=["a", "z"])
    client.append("table", data.data.table, labels="y", label_names=["a", "z"])
    for name in ("file", "hub", "listed", "table"):
        assert named(server, name) == (["a", "z"], [1, 1, 0])
    client.append("renamed", data, labels="y", label_names=["p", "q"])
    client.append("plain", data, labels="y", label_names=())
    assert (named(server, "renamed"), named(server, "plain")) == (
        (["p", "q"], [0, 0, 1]),
        ([], [0, 0, 1]),
    )


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("y\n2\n", (*LABEL, "--label-names", "a,b"), "none of the 2 label names"),
        ("y\n1\n", (*LABEL, "--label-names", "1,2"), "--text-column"),
        ("y\ntrue\n", (*LABEL, "--label-names", "true,false"), "--text-column"),
        ("y\nCat\n", (*LABEL, "--label-names", "cat"), "another spelling"),
        ("y\na\n", (*LABEL, "--label-names", "a,a"), "twice"),
        ("y\na\n", ("--label-names", "a"), "--label-column"),
        ("y\na\n", (*LABEL, "--labels-like", "absent"), "--labels-like"),
    ],
)
def test_names_that_do_not_fit_are_refused(server, write, text, flags, words):
    assert words in server.fails("ingest", "d", write("t.csv", text), *flags)
    assert server.names() == []


def test_a_list_is_no_class(server, client, write):
    path = write("t.jsonl", '{"y": ["x", "y"]}\n{"y": ["y", "x"]}\n')
    assert "kept as a field" in server.fails("ingest", "d", path, *LABEL)
    with pytest.raises(ValueError, match="kept as a field"):
        client.append("d", {"y": [["x", "y"]]}, labels="y")


def test_sorted_labels_get_a_window_that_mixes_them(server, client, parquet):
    labels = np.arange(100_000) // 500
    flags = (*LABEL, "--partition-samples", 10)
    assert "a window of 2048" in notes(server, "ingest", "d", parquet({"y": labels}), *flags)

    def classes(*window):
        [line] = server.stream("d", "--batch-size", 512, "--max-steps", 1, *window)
        return len(set(line["labels"]))

    # A full shuffle would put 185 of the 200 classes into a batch.
    assert classes() < 150 and classes("--window", 2048) > 165
    with pytest.warns(UserWarning, match="a window of 2048"):
        client.append("py", labels=labels, partition_samples=10)
    shuffled = np.random.default_rng(0).permutation(labels)
    assert "note" not in notes(server, "ingest", "e", parquet({"y": shuffled}), *flags)
