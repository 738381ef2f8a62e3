"""What `Client.annotate` takes, and what it makes of it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from croupier import Field
from croupier.errors import AlreadyExistsError, CroupierError, InvalidArgumentError, NotFoundError

KEYS = [10, 11, 12, 13]


@pytest.fixture(autouse=True)
def pets(client):
    fields = {
        "age": np.arange(4, dtype=np.uint8),
        "score": np.zeros(4, np.float32),
        "tokens": [np.arange(n, dtype=np.int32) for n in range(4)],
        "file": ["007", "a.png", "b.png", "11"],
    }
    client.append("d", fields, keys=KEYS, labels=["cat", "dog", "cat", "cat"])


def values(client, source, field):
    samples = client.get(source, KEYS)
    nulls = samples.nulls.get(field, [False] * 4)
    return [None if null else v for v, null in zip(samples[field].tolist(), nulls, strict=True)]


def test_labels_are_names_or_numbers(client):
    for name, labels in {
        "names": ["dog", "cat"],
        "numbers": np.array([1, 0], np.uint8),
        "categories": pd.Series(pd.Categorical(["dog", "cat"], ["owl", "dog", "cat"])),
    }.items():
        made = client.annotate("d", name, keys=[13, 11], labels=labels)
        assert (made.kind, made.label_names) == ("annotation", ("cat", "dog"))
        assert values(client, name, "labels") == [0, 0, 0, 1]
    with pytest.warns(UserWarning, match='no label "owl"'):
        assert client.annotate("d", "a", keys=[10], labels=["owl"]).label_names[2] == "owl"
    assert values(client, "d", "labels") == [0, 1, 0, 0]


def test_categories_give_a_source_its_first_classes(client):
    client.append("bare", {"x": [1, 2]})
    labels = pd.Series(pd.Categorical(["b", "a"], ["a", "b", "c"]))
    assert client.annotate("bare", "a", keys=[0, 1], labels=labels).label_names == ("a", "b", "c")
    assert client.get("a", [0, 1]).labels.tolist() == [1, 0]


def test_a_field_keeps_its_type_and_a_new_one_is_null_elsewhere(client):
    fields = {"new": [0.5, 2], "tokens": np.array([[7, 8], [9, 9]]), "age": [200, 201]}
    with pytest.warns(UserWarning, match="takes the dataset's float32"):
        made = client.annotate("d", "a", {**fields, "score": [0.1, 1]}, keys=[13, 10])
    assert made.fields == {**client.describe("d").fields, "new": Field("float64", nullable=True)}
    assert values(client, "a", "age") == [201, 1, 2, 200]
    assert values(client, "a", "tokens") == [[9, 9], [0], [0, 1], [7, 8]]
    assert values(client, "a", "new") == [2, None, None, 0.5]


def test_types_can_be_stated(client):
    types = {"new": Field("int16", 2), "age": Field("uint8", nullable=True)}
    fields = {"new": [[1, 2]] * 4, "age": [None, 5, 5, 5]}
    made = client.annotate("d", "a", fields, keys=KEYS, types=types)
    assert {name: made.fields[name] for name in types} == types
    assert values(client, "a", "age") == [None, 5, 5, 5]


def test_every_kind_of_table_is_taken(client):
    columns = {"k": [12, 10], "age": [7, 8], "note": ["x", None], "w": [2.0, 3.0]}
    rows = pd.DataFrame(columns).astype({"note": "string"})
    table = pa.table(columns)
    tables = [columns, rows, rows.set_index("k"), table, table.to_reader(), iter(table.to_pylist())]
    identities = {
        client.annotate("d", f"a{number}", data, keys="k", weights="w").identity
        for number, data in enumerate(tables)
    }
    assert len(identities) == 1
    assert values(client, "a0", "age") == [8, 1, 7, 3]
    assert values(client, "a0", "note") == [None, None, "x", None]
    assert values(client, "a0", "weights") == [3, 1, 2, 1]


def test_keys_may_be_text_ids(client):
    client.annotate("d", "a", {"age": [50, 60]}, keys=["11", "007"], id_field="file")
    table = pd.DataFrame({"file": ["11", "007"], "age": [50, 60]})
    assert client.annotate("d", "b", table, keys="file").annotation.fields == ("age",)
    assert values(client, "a", "age") == values(client, "b", "age") == [60, 1, 2, 50]
    with pytest.raises(NotFoundError, match=r"c\.png"):
        client.annotate("d", "c", keys=np.array(["c.png"]), labels=[0], id_field="file")


def test_many_samples_come_in_several_parts(client):
    count = 300_000
    client.append("big", {"x": np.zeros(count, np.int32)})
    keys = np.random.default_rng(0).permutation(count)
    client.annotate("big", "a", {"x": keys * 2}, keys=keys)
    assert np.array_equal(client.get("a", keys[::7]).x, keys[::7] * 2)


def test_exist_ok_needs_the_same_values(client):
    first = client.annotate("d", "a", keys=[10], labels=[1])
    assert client.annotate("d", "a", keys=[10], labels=[1], exist_ok=True) == first
    with pytest.raises(AlreadyExistsError):
        client.annotate("d", "a", keys=[10], labels=[1])
    with pytest.raises(CroupierError):
        client.annotate("d", "a", keys=[12], labels=[1], exist_ok=True)


def test_a_fault_refuses_the_whole_call(client):
    for fields, arguments, message in [
        ({"age": [1, 256]}, {}, "does not fit uint8"),
        ({"age": [1, 1.5]}, {}, "does not fit uint8"),
        ({"age": ["1", "2"]}, {}, "is uint8, but the input has text"),
        ({"age": [1, None]}, {}, "a nullable type in types= allows it"),
        ({"age": [1, 2]}, {"types": {"age": Field("int64")}}, "cannot become int64"),
        ({"age": [1, 2]}, {"types": {"aeg": Field("int64")}}, "no column has that name"),
        ({"Age": [1, 2]}, {}, 'almost as the field "age"'),
        ({"label": [1, 0]}, {}, "in labels= if it has the labels"),
        ({"age": [1]}, {}, "2 keys= for 1 samples"),
        ({"age": [1, 2, 3]}, {}, "2 keys= for 3 samples"),
        (np.zeros(2), {}, "must name its values"),
        (None, {}, "only keys"),
        (None, {"labels": [1]}, "differ in length"),
        (None, {"labels": "cat"}, "give a list"),
        (None, {"labels": [0, 2]}, "none with the number 2"),
        (None, {"labels": [0, 0.5]}, "does not fit int64"),
        (None, {"weights": [1, -1]}, "not negative"),
        (None, {"labels": [0, 1], "keys": np.array([True, False])}, "a mask"),
        (None, {"labels": [0, 1], "keys": {10, 11}}, "is a set"),
        (None, {"labels": [0, 1], "keys": [10, 10]}, "listed twice"),
    ]:
        with pytest.raises(InvalidArgumentError, match=message):
            client.annotate("d", "a", fields, **{"keys": [10, 11], **arguments})
    with pytest.raises(NotFoundError, match="99"):
        client.annotate("d", "a", keys=[10, 99], labels=[0, 0])
    assert [source.name for source in client.list()] == ["d"]


def test_keys_and_labels_may_come_from_a_dict(client):
    fixes = {13: "dog", 11: "cat"}
    client.annotate("d", "a", keys=fixes.keys(), labels=fixes.values(), weights=iter([2, 3]))
    assert values(client, "a", "labels") == [0, 0, 0, 1]
    assert values(client, "a", "weights") == [1, 3, 1, 2]


def test_nan_from_pandas_for_a_nullable_field_is_noted(client):
    client.append("n", {"q": [None, 0.5]})
    frame = pd.DataFrame({"q": [np.nan, 0.7]})
    with pytest.warns(UserWarning, match="'q' has NaN"):
        client.annotate("n", "a", frame, keys=[0, 1])
    client.annotate("n", "b", frame.astype("Float64"), keys=[0, 1])
    assert client.get("b", [0, 1]).nulls["q"].tolist() == [True, False]
