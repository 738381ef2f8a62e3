"""The three layouts of Modyn's storage."""

import os

import pytest

from .helpers import decoded, notes


@pytest.fixture
def put(tmp_path):
    def put(name, contents, time=0):
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        os.utime(path, (time, time))
        return tmp_path / "files"

    return put


def stored(server):
    line = server.dump("d")
    return line["labels"], line["timestamps"], line["fields"]["data"]


def test_a_file_for_each_sample_goes_in_by_time(server, put):
    for name, label, time in ("a/0", b"3", 30), ("1", b"\xef\xbb\xbf-1\r\n", 10), ("2", b"7\n", 20):
        put(name + ".txt", name.encode(), time)
        put(name + ".label", label, 99)
    folder = put("README.md", b"")
    command = ("ingest", "d", folder, "--format", "modyn-files")
    assert "--file-ending" in server.fails(*command)
    assert "README.md" in notes(server, *command, "--file-ending", ".txt")
    labels, times, data = stored(server)
    assert (labels, times, decoded(data)) == ([-1, 7, 3], [10, 20, 30], [b"1", b"2", b"a/0"])

    put("3.txt", b"")
    assert "3.label" in server.fails(*command, "--file-ending", "txt")
    put("3.label", b"cat")
    assert "whole number" in server.fails(*command, "--file-ending", "txt")
    assert server.describe("d")["samples"] == 3


@pytest.mark.parametrize(
    ("start", "delimiter", "end", "flags"),
    [
        (b"", b",", b"\n", []),
        (b"\xef\xbb\xbf", b";", b"\r\n\r\n;;\r\n", ["--delimiter", ";"]),
        (b"A title\nx\tlabel\n", b"\t", b"\n", ["--delimiter", "tab", "--header-row", 2]),
    ],
)
def test_a_line_without_its_label_is_a_sample(server, put, start, delimiter, end, flags):
    long = b"y" * (3 << 20)
    rows = [[b'"a', b"1", b'b"'], [b"", b"2"], [long, b"3", b"", b"z"]]
    folder = put("0.CSV", start + end.join(map(delimiter.join, rows)), 5)
    command = ("ingest", "d", folder, "--format", "modyn-csv")
    assert "--label-index" in server.fails(*command, *flags)
    assert not flags or "line 1" in server.fails(*command, "--label-index", 1)
    server.run(*command, "--label-index", 1, *flags)
    labels, times, data = stored(server)
    assert (labels, times) == ([1, 2, 3], [5, 5, 5])
    assert decoded(data) == [delimiter.join(row[:1] + row[2:]) for row in rows]


def test_records_have_unsigned_labels_and_their_files_times(server, put):
    put("0.bin", b"\xff\x00ab\x01\x00cd", 9)
    folder = put("1.bin", b"\x00\xffef", 4)
    command = ("ingest", "d", folder, "--format", "modyn-binary", "--record-size", 4)
    assert "--label-size" in server.fails(*command)
    server.run(*command, "--label-size", 2)
    assert stored(server) == ([65280, 255, 1], [4, 9, 9], [list(b"ef"), list(b"ab"), list(b"cd")])
