"""Statistics of a source's values, against NumPy's."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import croupier
from croupier._field import NUMBERS

FRACTIONS = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]


def check(spread, numbers):
    numbers = np.ravel(numbers)
    finite = numbers[np.isfinite(numbers)]
    wide = finite.astype(np.float64)
    assert (spread.count, spread.not_finite) == (finite.size, numbers.size - finite.size)
    assert (finite.dtype.type(spread.min), finite.dtype.type(spread.max)) == (
        finite.min(),
        finite.max(),
    )
    assert spread.mean == pytest.approx(wide.mean())
    assert not spread.estimated
    assert list(spread.quantiles) == FRACTIONS
    assert list(spread.quantiles.values()) == pytest.approx(np.quantile(wide, FRACTIONS))
    assert list(spread.histogram) == np.histogram(wide, spread.edges)[0].tolist()
    assert sum(spread.histogram) == spread.count


def commonest(values):
    return tuple(sorted(Counter(values).items(), key=lambda one: (-one[1], one[0]))[:10])


def test_every_type_of_number(client):
    random = np.random.default_rng(0)
    data = {}
    for dtype in (np.dtype(name) for name in NUMBERS if name != "bfloat16"):
        if dtype.kind == "f":
            values = random.normal(size=(500, 21)).astype(dtype)
            values[[3, 4, 400], [0, 0, 7]] = np.nan, np.inf, -np.inf
        else:
            ends = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            values = random.integers(*ends, (500, 21), dtype, endpoint=True)
            values[:2, 0] = ends
        data[f"{dtype} tensor"], data[str(dtype)] = values, values[:, 0].copy()
    labels, weights = random.integers(-3, 30, 500), random.random(500, np.float32)
    times = 1_700_000_000 + np.arange(500)
    client.append("d", data, labels=labels, timestamps=times, weights=weights, partition_samples=64)
    stats = client.describe_values("d")
    assert stats.samples == 500 and list(stats.fields) == list(data)
    for name, values in data.items():
        check(stats.fields[name].values, values)
        assert stats.fields[name].distinct == np.unique(values[np.isfinite(values)]).size
    for column, values in (stats.labels, labels), (stats.timestamps, times):
        check(column.values, values)
        assert column.common == commonest(values.tolist())
    check(stats.weights.values, weights)
    assert list(client.describe_values("d", ["int8"]).fields) == ["int8"]

    halves = np.array([-2.5, 0.75, np.inf], np.float32)
    client.append("b", {"x": halves}, fields={"x": croupier.Field("bfloat16")})
    check(client.describe_values("b").fields["x"].values, halves)


def test_nulls_lengths_and_text(client, server):
    texts = ["é" * 3, None, "", "<b>\x1b[2J\x9b\u202e", "<b>\x1b[2J\x9b\u202e", "a" + "😀" * 50]
    lists = [[1, 2], [], None, [2], [5, 2, 7], None]
    table = pa.table(
        {
            "text": texts,
            "list": lists,
            "blob": [b"\xff" * 4, b"", None, b"1", b"22", b"333"],
            "label": [None, 1.5, None, None, -0.0, 0.0],
            "huge": [1.5e308] * 5 + [-1.5e308],
            "id": np.full(6, 2**64 - 1, np.uint64),
            "void": [float("nan")] * 6,
        }
    )
    client.append("d", table, labels=["7", "cat", "7", "7", "cat", "dog"], partition_samples=4)
    stats = client.describe_values("d")
    text, rows, blob, sparse, huge, _, void = stats.fields.values()
    assert [one.nulls for one in (text, rows, blob, sparse)] == [1, 2, 1, 3]
    check(text.lengths, [len(one) for one in texts if one is not None])
    assert text.common == ((texts[3], 2), ("", 1), ("a" + "😀" * 19 + "…", 1), ("ééé", 1))
    check(rows.lengths, [2, 0, 1, 3])
    check(rows.values, [1, 2, 2, 5, 2, 7])
    check(blob.lengths, [4, 0, 1, 2, 3])
    assert sparse.common == ((0, 2), (1.5, 1))
    assert huge.values.mean == pytest.approx(1e308) and sum(huge.values.histogram) == 6
    assert (void.values.count, void.values.not_finite, void.values.mean) == (0, 6, None)
    assert stats.labels.common == (("7", 3), ("cat", 2), ("dog", 1))

    printed = server.run("describe", "d", "--stats", "--json")
    answer = json.loads(printed)
    assert answer["labels"]["common"][0] == {"value": "7", "count": 3}
    assert answer["fields"][0]["common"][0]["value"] == texts[3]
    assert answer["fields"][5]["values"]["min"] == 2**64 - 1
    assert answer["fields"][1]["values"]["histogram"] == list(rows.values.histogram)
    for shown in printed, server.run("describe", "d", "--stats"), repr(stats), stats._repr_html_():
        assert "cat" in shown and not set(shown) & set("\x1b\x9b\u202e")
    assert "<b>" not in stats._repr_html_()
    assert "field text" not in server.run("describe", "d", "--stats", "--field", "list")


def test_large_sources_give_marked_estimates(client):
    random = np.random.default_rng(1)
    count = 300_000
    # The numbers are sorted and periodic, which would mislead a careless sample.
    real = np.arange(count, dtype=np.float64) * np.where(np.arange(count) % 2, 1, -1)
    real[::10] = 0.5
    texts = np.where(np.arange(count) % 5 == 0, "usual", np.arange(count).astype(str))
    few = random.integers(0, 2**16, count)
    client.append("d", pa.table({"real": real, "text": texts, "few": few}))
    stats = client.describe_values("d")
    assert stats == client.describe_values("d")
    check(stats.fields["few"].values, few)
    spread = stats.fields["real"].values
    assert spread.estimated and (spread.min, spread.max) == (real.min(), real.max())
    assert spread.mean == pytest.approx(real.mean()) and sum(spread.histogram) == count
    for fraction, value in spread.quantiles.items():
        assert (real < value).mean() - 0.01 < fraction < (real <= value).mean() + 0.01
    assert spread.histogram == pytest.approx(np.histogram(real, spread.edges)[0], rel=0.05)
    assert stats.fields["real"].common == ((0.5, pytest.approx(count / 10, rel=0.05)),)
    assert stats.fields["text"].common == (("usual", count // 5),)
    assert stats.fields["real"].distinct is stats.fields["text"].distinct is None


def test_each_kind_of_source(client, server):
    client.append("d", {"x": np.arange(5), "tokens": [[1, 2, 3]] * 4 + [[4]]})
    client.select("d", "first")
    client.append("d", {"x": [100], "tokens": [[5, 5]]})
    check(client.describe_values("first").fields["x"].values, np.arange(5))
    client.pack("d", "packs", field="tokens", length=4)
    [batch] = croupier.Loader("packs", 100, tail="exact")
    for name in "tokens", "position_ids":
        check(client.describe_values("packs").fields[name].values, batch[name])

    client.append("range", range(2**60))
    assert repr(client.describe_values("range")) == f"'range': {2**60:,} samples"
    client.mix("m", {"d": 1, "first": 1}, 10)
    assert "name one of its sources" in server.fails("describe", "m", "--stats")
    assert "one of its selections" in server.fails("describe", "pipeline:1", "--stats")


def test_the_answer_for_the_most_fields_fits_a_message(client):
    values = np.random.default_rng(2).normal(size=40)
    client.append("d", {f"{i:090}": values for i in range(10_000)})
    with pytest.warns(UserWarning, match="so many fields"):
        stats = client.describe_values("d")
    assert [one.values.max for one in stats.fields.values()] == [values.max()] * 10_000
