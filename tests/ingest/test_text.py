"""Plain text, text that looks like a table, and JSON that is one array."""

import bz2
import gzip
import json
import lzma
import resource
import subprocess

import pyarrow as pa
import pytest

from conftest import BIN

from .helpers import notes, values

LINES = ["At dawn, the river rose.", "Later, the boats drifted.", "By noon, it was over."]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n \n"])
def test_each_line_is_a_sample(server, client, write, end):
    path = write("t.txt", "\ufeff" + end.join(LINES))
    said = notes(server, "ingest", "d", path, "--format", "text")
    assert values(client) == {"text": LINES} and ("blank lines left out: 4" in said) == (" " in end)
    assert "--format text" in server.fails("ingest", "e", path)


def test_paragraphs_and_files(server, client, write, tmp_path):
    text = " a\r\nb\r\n\r\n\r\né\r\n"
    for name, contents in {
        "1.txt": text,
        "2.txt.gz": gzip.compress(b"c"),
        "README.md": "no",
        "0.txt": "",
    }.items():
        write(f"in/{name}", contents)
    for unit, expected in {"paragraph": [" a\nb", "é", "c"], "file": [text, "c"]}.items():
        assert "README.md" in notes(server, "ingest", unit, tmp_path / "in", "--text-unit", unit)
        assert values(client, unit) == {"text": expected}
    for encoding in ("latin-1", "utf-16", "utf-16-be"):
        assert "UTF-8" in server.fails(
            "ingest", "d", write("t.txt", text.encode(encoding)), "--format", "text"
        )


def test_a_txt_is_a_table_only_if_it_looks_like_one(server, client, write):
    for text in (
        "apple\nbanana\n",
        "Go.\tVa !\nHi.\tSalut !\n",
        "One, two\nthree\nfour, five, six\n",
    ):
        assert "--format text" in server.fails("ingest", "d", write("t.txt", text))
    server.run("ingest", "d", write("t.txt", "en\tfr\nGo.\tVa !\n"))
    server.run("ingest", "spaced", write("t.txt", "a, b\n1, x\n"))
    server.run("ingest", "words", write("t.txt", "word\nx\n"), "--format", "csv")
    server.run("ingest", "words", write("t.txt", "word\ny\n"))
    assert (values(client), values(client, "words")) == (
        {"en": ["Go."], "fr": ["Va !"]},
        {"word": ["x", "y"]},
    )


CELLS = ["one", '"two', "three", 'four is 6"', "five"]


@pytest.mark.parametrize("row", ["{}", "7\t{}"])
def test_a_quote_swallows_no_rows_in_silence(server, client, write, row):
    path = write(
        "t.tsv", "\n".join([row.replace("7", "id").format("text"), *map(row.format, CELLS)])
    )
    assert "row 3 has quotes that join lines" in server.fails("ingest", "d", path)
    server.run("ingest", "d", path, "--no-quotes")
    server.run("ingest", "joined", path, "--quotes")
    assert values(client)["text"] == CELLS and len(values(client, "joined")["text"]) == 3


def test_other_doubts_about_a_cell_get_a_note(server, write):
    for index, (name, text, words) in enumerate(
        [
            ("t.csv", 'id,text\n1,"two\n2,four is 6"\n', "--no-quotes"),
            ("t.tsv", 'id\ttext\n1\t"two"\n', "--no-quotes"),
            ("t.csv", "id,x\n1,0.5\n2,9007199254740993\n", 'row 3, column "x"'),
            ("t.csv", "id,code\n1,250.1\n2,008.45\n", "--text-column"),
        ]
    ):
        assert words in notes(server, "ingest", index, write(name, text))
    assert notes(server, "ingest", "d", write("t.tsv", 'id\ttext\n1\t"two\nlines"\n')) == ""


ROWS = [{"n": n, "s": '],\\"{' * (n % 4), "t": [[n]]} for n in range(40_000)]
COMPRESSORS = {
    "": bytes,
    ".bz2": bz2.compress,
    ".xz": lambda data: lzma.compress(data, preset=0),
    ".lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_an_array_is_read_as_its_lines_are(server, write, ending):
    server.run("ingest", "lines", write("t.jsonl", "\n".join(map(json.dumps, ROWS))))
    text = ("\ufeff " + json.dumps(ROWS, indent=1 if ending else None) + "\r\n").encode()
    stored = b"".join(map(COMPRESSORS[ending], (text[:1000], text[1000:])))
    server.run("ingest", "d", write(f"t.json{ending}", stored))
    assert server.describe("d") == server.describe("lines") | {"name": "d"}
    assert "truncated" in server.fails("ingest", "e", write(f"t.json{ending}", stored[:-9]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[{"x": 1}, 2]', "item 2 is not one JSON object"),
        ('[{"x": 1}, {"x": "1"}]', 'item 2, column "x"'),
        ('[{"x": 1},]', "comma"),
        ('[{"x": 1}]\n[{"x": 2}]', "goes on after"),
        ('{\n"data": [{"x": 1}]}', "jq -c '.KEY[]'"),
        ("[]", "no keys"),
    ],
)
def test_other_json_is_explained(server, write, text, words):
    assert words in server.fails("ingest", "d", write("t.json", text))


@pytest.mark.parametrize(
    ("name", "start", "filler", "flags"),
    [
        ("t.json.xz", b'[{"x": "', b"a", ()),
        ("t.json.gz", b"[", b"[", ()),
        ("t.txt.bz2", b"", b"a", ("--text-unit", "line")),
        ("t.txt.gz", b"", b"a" * 63 + b"\n", ("--text-unit", "paragraph")),
        ("t.txt.gz", b"", b"\n", ("--text-unit", "file")),
    ],
    ids=range(5),
)
def test_what_never_ends_is_refused_in_bounded_memory(server, write, name, start, filler, flags):
    compress = COMPRESSORS.get("." + name.rpartition(".")[2], gzip.compress)
    path = write(name, compress(start) + compress(filler * ((4 << 20) // len(filler))) * 16_384)
    command = [BIN / "croupier", "ingest", "d", path, *flags, "--server", server.address]

    def cap():
        # A sanitizer reserves terabytes.
        if "san" not in BIN.parent.name:
            resource.setrlimit(resource.RLIMIT_DATA, (3 << 30,) * 2)

    done = subprocess.run(command, capture_output=True, text=True, timeout=240, preexec_fn=cap)
    assert done.returncode == 1 and "limit of 256 MiB" in done.stderr
