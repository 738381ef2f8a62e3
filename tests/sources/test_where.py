"""Filters (docs/reference/filters.md), whose answers must be DuckDB's."""

import decimal
import itertools
import random

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier

ROWS = 1500
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float32", "float64", "weight"]
WHOLE = [*INTEGERS, "key", "timestamp", "length(text)", "length(tokens)", "length(blob)"]
TEXTS = ["text", "meta.code", '"it\'s ""odd"""', "label"]
WORDS = ["", "a", "b", "de", "den", "De", "é", "a€b", "it's", "5%", "a_b", "a\\", "abcdefgh"]
WORDS += ["abcdefghi", "a\nb", "😀"]
LABELS = ["cat", "de", "a_b", "é"]
REALS = [0, -0.0, 0.1, 0.6, -0.6, 1, 2.5, 127, 2**24, 2**24 + 1, 2**53, 2**63]
EDGES = [
    sign * 2**bits + step
    for bits in (0, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64)
    for sign in (1, -1)
    for step in (-1, 0, 1)
]


def make_table():
    draw = random.Random(0)

    def column(values, kind=None):
        return pa.array(draw.choices(values, k=ROWS), kind)

    def integers(name):
        limits = np.iinfo(name)
        return [edge for edge in EDGES if limits.min <= edge <= limits.max]

    reals = [*map(float, REALS), np.nan, np.inf, -np.inf, None]
    return pa.table(
        {
            "key": range(-5, ROWS - 5),
            "label": column(LABELS),
            "timestamp": column(integers("int64")),
            "weight": column([0, 0.1, 0.6, 1, 2.5], pa.float32()),
            **{name: column(integers(name) + [None] * ("u" in name), name) for name in INTEGERS},
            "float32": column(reals, pa.float32()),
            "float64": column(reals, pa.float64()),
            "flag": column([True, False, None]),
            "text": column([*WORDS, None]),
            "meta": column([{"code": word} for word in WORDS]),
            'it\'s "odd"': column(["de", "en", None]),
            "tokens": column([[], [1], [1, 2, 3], None], pa.list_(pa.int32())),
            "blob": column([b"", b"\xff", "é".encode(), None]),
        }
    )


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


class Filters(random.Random):
    """Draws filters that both Croupier and DuckDB take."""

    def literal(self, column):
        if column in TEXTS:
            return quoted(self.choice(LABELS if column == "label" else WORDS))
        if column == "flag":
            return self.choice(["TRUE", "false", "1"])
        if column in FLOATS:
            return self.choice([*map(str, REALS), "'nan'", "'inf'", "'-inf'", ".5", "+1."])
        return str(self.choice([*EDGES, *range(4)])) + self.choice(["", "", ".0", ".5", ".001"])

    def other(self, column):
        if self.random() < 0.75:
            return self.literal(column)
        if column == "flag":
            return self.choice(INTEGERS)
        return self.choice(TEXTS if column in TEXTS else WHOLE + FLOATS)

    def test(self):
        column = self.choice(self.choice([WHOLE, WHOLE, FLOATS, TEXTS, TEXTS, ["flag"]]))
        negation = self.choice(["", "NOT "])
        kind = self.choice(["compare", "compare", "between", "in", "null", "own"])
        if kind == "between":
            return f"{column} {negation}BETWEEN {self.literal(column)} and {self.literal(column)}"
        if kind == "in":
            items = [self.literal(column) for _ in range(self.choice([0, 1, 2, 3, 9, 9]))]
            items += self.choice([[], [], [], ["NULL"], [column]])
            return f"{column} {negation}in ({', '.join(items)})"
        if kind == "null":
            return f"{self.choice([column, 'tokens', 'blob'])} IS {negation}NULL"
        if kind == "own" and column in TEXTS:
            escape = self.choice(["", " ESCAPE '!'"])
            parts = self.choices(["%", "%", "%", "_", "_", *"abde€\\", "!%", "!_"], k=3)
            return f"{column} {negation}LIKE '{''.join(parts[self.randrange(3) :])}'{escape}"
        if kind == "own" and column == "flag":
            return self.choice(["flag", "Flag", "NULL", "TRUE", "1 < 0.5", "'a' <> 'b'"])
        left, right = self.sample([column, self.other(column)], 2)
        return f"{left} {self.choice(['=', '==', '<>', '!=', '<', '<=', '>', '>='])} {right}"

    def condition(self, depth):
        if depth == 0 or self.random() < 0.3:
            return self.test()
        joined = self.condition(depth - 1)
        for _ in range(self.randint(1, 2)):
            joined += self.choice([" AND ", " or "]) + self.condition(depth - 1)
        return self.choice(["{}", "({})", "NOT {}", "not ({})"]).format(joined)


@pytest.fixture
def server(start_server, tmp_path):
    return start_server("--link-root", tmp_path)


@pytest.fixture
def client(server):
    return croupier.Client(server.address)


@pytest.fixture
def passing(server, client):
    """Returns a function that lists the keys of a source that pass a filter."""
    names = map("s{}".format, itertools.count())

    def passing(source, where):
        made = client.select(source, next(names), where=where)
        if made.samples == 0:
            return []
        loader = croupier.Loader(made.name, ROWS, fields=[], shuffle=False, server=server.address)
        return [key for batch in loader for key in batch.keys.tolist()]

    return passing


@pytest.mark.parametrize("count", [150, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["ingested", "linked"])
def test_the_answers_are_those_of_duckdb(client, passing, tmp_path, kind, count):
    table, path = make_table(), tmp_path / "t.parquet"
    roles = {f"{name}s": name for name in ("key", "label", "timestamp", "weight")}
    if kind == "linked":
        pq.write_table(table, path, row_group_size=1100)
        client.link("d", path, **roles)
    else:
        client.append("d", table, partition_samples=1100, **roles)
    # A table of DuckDB's own, since its reader of Parquet trusts bounds that leave out NaN.
    reference = duckdb.connect()
    reference.from_arrow(table).create("d")
    filters = Filters(f"{kind} {count}")
    for number in range(count):
        where = filters.condition(number % 3)
        query = "SELECT key FROM d WHERE " + where.replace("length(blob)", "octet_length(blob)")
        due = sorted(key for (key,) in reference.execute(query).fetchall())
        assert passing("d", where) == due, where


def test_a_number_means_the_same_however_it_is_written(client, passing):
    values = [0.6, 0.001, 0]
    fields = {name: np.array(values, name) for name in ("float16", "float32", "float64")}
    client.append("d", fields | {"big": np.array([2**53 + 1, 2**53, 0])}, keys=[0, 1, 2])
    for name in fields:
        assert passing("d", f"{name} = 0.6 OR {name} = 1e-3") == [0, 1]
        assert passing("d", f"{name} < 1e-60 AND {name} > -1e60") == [2]
    assert passing("d", f"big = {decimal.Decimal(2**53):e}") == [1]


def test_a_mistake_is_refused_with_its_place_and_makes_nothing(server, client):
    client.append("d", {"quality": [0.5], "lang": ["de"], "tags": [["a"]]}, labels=["cat"])
    for where, message in {
        "lang = 'é' AND qualty > 1": "character 16 .*qualty.* the nearest is quality",
        'lang = "de"': "character 8 .* single quotes",
        "label = 'cta'": 'no label is named "cta", and the nearest is "cat"',
        "quality > 'high'": r"quality \(float64\) cannot be compared with a text",
        "lang = NULL": "IS NULL",
        "quality > 0 & lang = 'de'": "character 13 .* write AND",
        "quality > 0 LIMIT 5": "character 13 .* AND, OR or the end",
        "length(tags) > 1": "length is not known",
        "weight > 0": "has no weights",
        "key IN (SELECT key FROM other)": "character 16",
        "(" * 101 + "TRUE" + ")" * 101: "100 deep",
        "TRUE" + " " * 2**20: "1 MiB",
        "": "empty",
    }.items():
        with pytest.raises(croupier.InvalidArgumentError, match=message):
            client.select("d", "s", where=where)
    assert "nearest is lang" in server.fails("select", "d", "s", "--where", "lng = 'de'")
    assert server.names() == ["d"]


@pytest.mark.parametrize("page_index", [False, True])
def test_no_other_column_of_a_linked_file_is_read(client, passing, tmp_path, page_index):
    path = tmp_path / "t.parquet"
    columns = {"before": range(100), "quality": np.arange(100) / 100, "between": ["x"] * 100}
    table = pa.table(columns | {"lang": ["de", "en"] * 50, "after": range(100)})
    pq.write_table(table, path, row_group_size=40, write_page_index=page_index)
    # The other columns' pages are destroyed, so a read of any of them would fail.
    metadata = pq.read_metadata(path)
    with path.open("r+b") as file:
        for group, column in itertools.product(range(3), (0, 2, 4)):
            chunk = metadata.row_group(group).column(column)
            file.seek(chunk.dictionary_page_offset)
            file.write(b"\xff" * chunk.total_compressed_size)
    client.link("d", path)
    assert passing("d", "quality >= 0.6 AND lang <> 'de'") == [*range(61, 100, 2)]
    with pytest.raises(croupier.DataLossError):
        passing("d", "after > 0")
