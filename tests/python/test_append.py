"""Client.append from each kind of input, read back with get."""

import datetime
import io
import pickle

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from PIL import Image

import croupier
from croupier import Field
from croupier._field import NUMBERS

ROWS = [
    {"id": -(2**63), "kind": "dog", "n": 1, "tokens": [1, 2], "text": "é", "blob": b"\0a"},
    {"id": 2**63 - 1, "kind": "cat", "n": None, "tokens": [], "text": None, "blob": b""},
    {"id": 5, "kind": "dog", "n": 3, "tokens": [7], "text": "", "blob": b"c"},
]
INPUTS = {
    "rows": lambda: ROWS,
    "generator": lambda: ({k: v for k, v in row.items() if v is not None} for row in ROWS),
    "columns": lambda: {name: [row[name] for row in ROWS] for name in ROWS[0]},
    "table": lambda: pa.Table.from_pylist(ROWS),
    "chunked slice": lambda: pa.concat_tables([pa.Table.from_pylist(ROWS)] * 3).slice(3, 3),
    "record batch": lambda: pa.RecordBatch.from_pylist(ROWS),
    "stream": lambda: pa.Table.from_pylist(ROWS).to_reader(),
    "hub": lambda: datasets.Dataset.from_list(ROWS[::-1]).select([2, 1, 0]),
    "hub stream": lambda: datasets.Dataset.from_list(ROWS).to_iterable_dataset(),
}


def read(client, name="d"):
    """Returns all the fields of a dataset, in order of ingest."""
    [batch] = croupier.Loader(name, client.describe(name).samples, shuffle=False)
    return {name: values.tolist() for name, values in batch.fields.items()}


@pytest.mark.parametrize("kind", INPUTS)
def test_every_kind_of_input_gives_the_same_dataset(client, kind):
    assert client.append("d", INPUTS[kind](), keys="id", labels="kind").appended == 3
    info = client.describe("d")
    types = {name: str(field) for name, field in info.fields.items()}
    assert types == {
        "n": "nullable int64",
        "tokens": "int64[*]",
        "text": "nullable text",
        "blob": "bytes",
    }
    samples = client.get("d", [row["id"] for row in ROWS])
    assert [info.label_names[label] for label in samples.labels] == ["dog", "cat", "dog"]
    assert (samples.n.tolist(), samples.nulls["n"].tolist()) == ([1, 0, 3], [False, True, False])
    for name in ("tokens", "text", "blob"):
        assert samples[name].tolist() == [row[name] for row in ROWS]


def test_it_is_the_dataset_that_the_command_line_makes(server, client, write):
    server.run("ingest", "cli", write("a.csv", "k,v,t\nb,1.5,x\na,2,y\n"), "--label-column", "k")
    client.append("d", {"v": [1.5, 2], "t": ["x", "y"]}, labels=["b", "a"])
    assert len({source.identity for source in client.list()}) == 1


@pytest.mark.parametrize("dtype", [name for name in NUMBERS if name != "bfloat16"])
def test_arrays_of_any_type_layout_and_byte_order(client, dtype):
    values = np.arange(24).reshape(4, 3, 2).astype(dtype)
    swapped = values.astype(values.dtype.newbyteorder())
    for given in (
        values,
        np.asfortranarray(values),
        swapped,
        list(swapped),
        torch.from_numpy(values),
    ):
        client.append("d", {"data": given})
    back = client.get("d", range(20))["data"]
    assert back.dtype == dtype and (back == np.concatenate([values] * 5)).all()


def test_other_shapes_of_input(client):
    records = np.array([(1, [2, 3]), (4, [5, 6])], [("a", "i2"), ("b", "f4", 2)])
    client.append("d", records)
    assert read(client) == {"a": [1, 4], "b": [[2, 3], [5, 6]]}
    client.append("masked", {"a": np.ma.array([1, 2], mask=[1, 0]), "s": np.array(["x", "yz"])})
    assert client.get("masked", [0, 1]).nulls["a"].tolist() == [True, False]
    client.append("keys", keys=[9, 4], weights=np.array([0.5, 2]))
    assert (client.describe("keys").fields, client.get("keys", 4).weights.tolist()) == ({}, [2])
    client.append("empty", {"x": np.empty((0, 3), np.int8)})
    assert client.describe("empty").fields == {"x": Field("int8", (3,))}
    assert client.append("empty", iter([])).samples == len(client.get("empty", [])) == 0


def test_pandas_keeps_its_own_types_and_not_its_index(client):
    frame = pd.DataFrame({"a": pd.array([2**53 + 1, None, 3], "Int64")}, index=[7, 5, 9])
    for data in (frame, {"a": frame["a"]}):
        client.append("d", data)
    assert read(client) == {"a": [2**53 + 1, 0, 3] * 2}
    dates = [pd.Timestamp(123_456_789, tz="UTC")]
    client.append("t", timestamps=dates, timestamp_unit="ns")
    assert client.get("t", 0).timestamps.tolist() == [123_456_789]


def test_frames_keep_nan_named_indexes_and_the_order_of_categories(client):
    frame = pd.DataFrame(
        {
            "id": [5, 6, 7],
            "v": [1, np.nan, 3],
            "m": pd.Series([np.ones((1, 2)), np.nan, np.zeros((1, 2))], dtype=object),
            "size": pd.Categorical(["hi", "lo", "hi"], ["lo", "mid", "hi"]),
        }
    ).set_index("id")
    client.append("d", frame, keys="id", labels="size")
    samples = client.get("d", [5, 6, 7])
    assert np.isnan(samples.v[1]) and [*samples.nulls] == ["m"] and samples.m.shape == (3, 1, 2)
    assert samples.labels.tolist() == [2, 0, 2]
    client.append("csv", pd.read_csv(io.StringIO("a,b\n1,x\n2,y\n3,z"), chunksize=2))
    assert read(client, "csv") == {"a": [1, 2, 3], "b": ["x", "y", "z"]}


def test_a_generator_may_refill_its_buffers(client):
    def rows():
        flat, nested = bytearray(1), [np.zeros(1, int)]
        for value in range(3):
            flat[0] = nested[0][0] = value
            yield {"flat": memoryview(flat), "nested": nested}

    client.append("d", rows())
    assert read(client) == {"flat": [b"\0", b"\1", b"\2"], "nested": [[[0]], [[1]], [[2]]]}
    client.append("copy", client.get("d", range(3)).fields)
    assert read(client, "copy")["flat"] == read(client)["flat"]


def test_a_permuted_arrow_tensor_has_its_logical_shape(client):
    stored = np.arange(24).reshape(2, 3, 4)
    kind = pa.fixed_shape_tensor(pa.int64(), stored.shape, permutation=[2, 0, 1])
    column = pa.ExtensionArray.from_storage(kind, pa.array([stored.ravel()], kind.storage_type))
    client.append("d", {"a": column})
    assert read(client) == {"a": [stored.transpose(2, 0, 1).tolist()]}


def test_arrow_types(client):
    cube = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    columns = {
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(cube),
        "fixed": pa.array([None, [1, 2]], pa.list_(pa.int8(), 2)),
        "frames": pa.array([[[1, 2], [3, 4]], []], pa.large_list(pa.list_(pa.int16()))),
        "coded": pa.array(["a", None]).dictionary_encode(),
        "view": pa.array(["long enough to be out of line", None], pa.string_view()),
        "uuid": pa.array([b"ab", b"cd"], pa.binary(2)),
        "flag": pa.array([True, False]),
    }
    client.append("d", pa.table(columns))
    assert [str(field) for field in client.describe("d").fields.values()] == [
        *("float32[2, 3]", "nullable int8[2]", "int16[*, 2]"),
        *("nullable text", "nullable text", "bytes", "bool"),
    ]
    expected = {name: column.to_pylist() for name, column in columns.items()}
    assert read(client) == {**expected, "tensor": cube.tolist(), "fixed": [[0, 0], [1, 2]]}


def test_hugging_face_images_stay_encoded_and_classes_keep_their_numbers(client, tmp_path):
    Image.new("L", (2, 2), 50).save(path := tmp_path / "a.png")
    features = datasets.Features(
        image=datasets.Image(),
        grid=datasets.Array2D((1, 2), "int32"),
        label=datasets.ClassLabel(names=["z", "unused", "a"]),
    )
    columns = {
        "image": [str(path), Image.new("L", (3, 3))],
        "grid": [[[1, 2]]] * 2,
        "label": [2, 0],
    }
    data = datasets.Dataset.from_dict(columns, features)
    client.append("d", data, labels="label")
    samples = client.get("d", [0, 1])
    assert samples.image[0] == path.read_bytes() and samples.grid.shape == (2, 1, 2)
    assert Image.open(io.BytesIO(samples.image[1])).size == (3, 3)
    assert samples.labels.tolist() == [2, 0]
    assert client.describe("d").label_names == ("z", "unused", "a")
    with pytest.raises(ValueError, match="splits"):
        client.append("d", datasets.DatasetDict(train=data))


def test_types_are_settled_by_the_whole_of_an_input_in_memory(client):
    count = 600_000
    rows = [np.ones(1, np.int8)] * 1000
    client.append("d", {"v": [1] * count + [0.5], "n": pa.array([1] * count + [None])})
    client.append("rows", [{"big": bytes(1 << 14), "r": r} for r in [*rows, np.ones(2, np.int8)]])
    assert [*map(str, client.describe("d").fields.values())] == ["float64", "nullable int64"]
    assert client.get("d", count).v.tolist() == [0.5]
    assert client.describe("rows").fields["r"] == Field("int8", (None,))


def test_a_late_change_in_a_generator_is_refused_unless_declared(client):
    def rows():
        buffer = np.zeros(1 << 20, np.uint8)
        for index, value in enumerate([1] * 9 + [0.5]):
            buffer[0] = index
            yield {"v": value, "buffer": buffer}

    with pytest.raises(
        ValueError, match='sample 9, column "v" has "0.5": it does not fit int64.*fields='
    ):
        client.append("d", rows())
    assert client.list() == []
    client.append(
        "d", rows(), fields={"v": Field(torch.float32), "buffer": Field(np.uint8, 1 << 20)}
    )
    samples = client.get("d", range(10))
    assert samples.v[-1] == 0.5 and samples.buffer[:, 0].tolist() == [*range(10)]


def test_a_later_append_takes_the_datasets_types_and_label_numbers(client):
    fields = {"h": Field("bfloat16"), "t": Field("uint8", (2,)), "r": Field("int8", (None,), True)}
    client.append("d", {"h": [1.0], "t": [[1, 2]], "r": [None]}, labels=["x"], fields=fields)
    with pytest.warns(UserWarning, match='"h" is float64, and takes the dataset.s bfloat16'):
        client.append(
            "d", {"r": np.array([[3, 4]]), "t": np.ones((1, 2)), "h": [1.01]}, labels=["y"]
        )
    client.append("d", [{"h": 2, "t": (5, 6)}], labels=[1])
    samples = client.get("d", [0, 1, 2]).torch()
    assert samples.h.equal(torch.tensor([1, 1.01, 2]).bfloat16())
    assert (samples.r.tolist(), samples.labels.tolist()) == ([None, [3, 4], None], [0, 1, 1])
    with pytest.raises(ValueError, match="does not fit uint8"):
        client.append("d", {"h": [1], "t": [[256, 0]]}, labels=["x"])
    with pytest.raises(ValueError, match="a list of 3 where the field has 2"):
        client.append("d", {"h": [1], "t": [[1, 2, 3]]}, labels=["x"])
    with pytest.raises(croupier.FailedPreconditionError, match='column "z"'):
        client.append("d", {"h": [1], "z": [1]}, labels=["x"])
    with pytest.raises(croupier.FailedPreconditionError, match="labels"):
        client.append("d", {"h": [1], "t": [[1, 2]]})
    assert client.describe("d").samples == 3


def test_dates_become_timestamps_without_loss(client):
    zone = datetime.timezone(datetime.timedelta(hours=1))
    client.append("d", timestamps=[datetime.datetime(1970, 1, 2, 1, tzinfo=zone)])
    client.append("d", pa.table({"t": pa.array([5000], pa.timestamp("ms", "UTC"))}), timestamps="t")
    fine = np.array([1500], "datetime64[ms]")
    with pytest.raises(ValueError, match="timestamp_unit"):
        client.append("d", timestamps=fine)
    client.append("d", timestamps=fine, timestamp_unit="ms")
    assert client.get("d", range(3)).timestamps.tolist() == [86400, 5, 1500]


@pytest.mark.parametrize(
    "data, options, message",
    [
        ({"a": [1], "b": [1, 2]}, {}, "differ in length"),
        ({"a": [1, "x"]}, {}, "column 'a'.*int and str"),
        ({"a": [2**60 + 1, 0.5]}, {}, "no one type"),
        ({"a": [2**64]}, {}, "64 bits"),
        ({"a": [[1, None]]}, {"fields": {"a": Field("int8", (None,))}}, "null inside a list"),
        ({"a": [np.ones((1, 2)), np.ones(3)]}, {}, "mixes the shapes"),
        ({"a": [np.ma.array([1, 2], mask=[0, 1])]}, {}, "whole sample"),
        ({"a": [np.ones(2), [2**53 + 1, 0.5]]}, {}, "no one type"),
        ({"a": np.ones(2, complex)}, {}, "complex"),
        ({"a": "text"}, {}, "entry for each sample"),
        ({"a": ["\ud800"]}, {}, "column 'a'"),
        ({"a\n": [1]}, {}, "control characters"),
        ([(1, 2)], {}, "sample 0 is a tuple"),
        ([], {}, "no sample"),
        (pa.table({"a": [[1, None]]}), {"tensor_columns": "a"}, "null inside a list"),
        ({"a": [1, 2]}, {"labels": [1]}, "more samples than the 1 labels"),
        ({"a": [1]}, {"labels": [1, 2]}, "2 labels= for 1 samples"),
        ({"a": [1]}, {"labels": "b"}, "not among the columns"),
        ({"a": [1]}, {"labels": [0.5]}, '"labels=" has "0.5"'),
        ({"a": [1]}, {"labels": [-1], "label_names": ["x"]}, "label names"),
        ({"a": [1]}, {"keys": np.array([2**63], np.uint64)}, "keys=.* does not fit"),
        ({"a": [1]}, {"keys": [None]}, '"keys=" is null'),
        ({"a": [1]}, {"weights": [float("nan")]}, "weight"),
        ({"a": [1e39]}, {"fields": {"a": Field("float32")}}, "too large for a float32"),
        ({"a": [1]}, {"fields": {"b": Field("int8")}}, 'lacks the field "b"'),
        (range(1, 5), {}, "keys="),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(client, data, options, message):
    with pytest.raises(croupier.InvalidArgumentError, match=message):
        client.append("d", data, **options)
    assert client.list() == []


def test_the_inputs_own_error_comes_through_and_stores_nothing(client):
    def rows():
        yield from [{"a": bytes(5 << 20)}] * 3
        raise ConnectionError("the user's")

    with pytest.raises(ConnectionError, match="the user's"):
        client.append("d", rows())
    assert client.list() == []


def test_an_append_in_memory_outlives_a_crash_and_a_generator_says_so(server, client):
    class Crashing(list):
        crashes = 1

        def __getitem__(self, index):
            if index.start and self.crashes:
                self.crashes -= 1
                server.crash()
            return super().__getitem__(index)

    options = {"fields": {"a": Field("bytes")}}
    assert client.append("d", {"a": Crashing([bytes(1 << 20)] * 30)}, **options).samples == 30
    rows = ({"a": bytes(5 << 20)} for index in range(9) if index != 3 or server.crash())
    with pytest.raises(croupier.UnavailableError, match="nothing was stored"):
        client.append("d", rows)
    assert client.describe("d").samples == 30


def test_the_catalog(client):
    for repeated in (False, True):
        assert client.append("b", range(10**12), request_id="once").samples == 10**12
        receipt = client.append("a", np.arange(5), partition_samples=2, request_id="once")
        assert receipt == croupier.Receipt(5, 5, repeated)
    copy = pickle.loads(pickle.dumps(client))
    assert [(s.name, s.samples) for s in copy.list()] == [("a", 5), ("b", 10**12)]
    assert client.describe("a").partitions == 3 and client.describe("b").is_range
    with pytest.raises(croupier.AlreadyExistsError, match="key 3"):
        client.append("a", np.arange(1), keys=[3])
    with pytest.raises(croupier.NotFoundError, match="99") as caught:
        client.get("a", [1, 99])
    assert caught.value.code == "NOT_FOUND"
    client.delete("a")
    with pytest.raises(croupier.NotFoundError):
        client.describe("a")
