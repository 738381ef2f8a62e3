import gzip
import json

import pyarrow as pa
import pytest

from .helpers import notes, types

ROWS = [
    {"id": 2**63 - 1, "x": 1, "t": [], "m": {"a": "é"}, "chat": [{"role": "a"}], "y": "cat"},
    {"id": -5, "x": 0.5, "t": [1, 2], "m": None, "chat": [], "y": "dog", "late": True},
]
CLEAN = "".join(json.dumps(row) + "\n" for row in ROWS)
FLAGS = ("--key-column", "id", "--label-column", "y")


def test_types_hold_every_line_however_the_file_is_saved(server, write):
    assert '"chat"' in notes(server, "ingest", "d", write("t.jsonl", CLEAN), *FLAGS)
    found = server.dump("d")
    assert (found["keys"], found["labels"]) == ([2**63 - 1, -5], [0, 1])
    assert found["fields"] == {
        "x": [1, 0.5],
        "t": [[], [1, 2]],
        "m.a": ["é", None],
        "chat": ['[{"role":"a"}]', "[]"],
        "late": [None, True],
    }
    for name, contents in {
        "windows.NDJSON": "\ufeff" + CLEAN.replace("\n", "\r\n \r\n").rstrip(),
        "keys.json": CLEAN.replace('"x"', '" X "', 1),
        "t.jsonl.gz": b"".join(gzip.compress(line.encode()) for line in CLEAN.splitlines(True)),
        "t.jsonl.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    }.items():
        server.run("ingest", name, write(name, contents), *FLAGS)
        assert server.describe(name)["identity"] == server.describe("d")["identity"]
    server.run(
        "ingest", "d", write("more.jsonl", '{"id":1,"x":2,"t":[],"chat":[1,""],"y":"dog"}'), *FLAGS
    )
    assert server.dump("d")["fields"]["late"] == [None, True, None]


def test_a_column_may_turn_to_decimals_a_million_lines_down(server, write):
    server.run("ingest", "d", write("t.jsonl", '{"x":1}\n' * 10**6 + '{"x":1.5}\n'))
    assert types(server) == {"x": "float64"}
    assert json.loads(server.run("get", "d", 0, 10**6))["fields"]["x"] == [1, 1.5]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('{"x": "1"}', "--text-column"),
        ('{"x": [1]}', "--text-column"),
        ('{"x": {"y": 1}}', "--text-column"),
        ('{"x": 0.5}', "exactly"),
        ('{"x": 1, "X": 2}', "twice"),
        ('{"x": NaN}', "NaN"),
        ('{"x": 1', "truncated"),
        ('[{"x": 1}]', "the whole file"),
        ('{"x": 123456789012345678901234}', "64 bits"),
    ],
)
def test_a_doubt_names_its_line(server, write, second, words):
    path = write("t.jsonl", '{"x": 9007199254740993}\n\n' + second)
    message = server.fails("ingest", "d", path)
    assert 't.jsonl": line 3' in message and words in message
    if words in ("--text-column", "exactly"):
        server.run("ingest", "d", path, "--text-column", "x")
        assert server.dump("d")["fields"]["x"][0] == "9007199254740993"


def test_arrays_become_rows_tensors_or_json(server, write):
    rows = [{"a": [[1, 2]], "b": [[1], [1, 2]], "c": [1, None], "e": [1, 2.5]}] * 2
    path = write("t.jsonl", "\n".join(map(json.dumps, rows)))
    server.run("ingest", "d", path, "--tensor-column", "e")
    assert types(server) == {"a": "int64[*, 2]", "b": "json", "c": "json", "e": "float64[2]"}
