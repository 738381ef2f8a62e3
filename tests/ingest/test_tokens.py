"""Tokens with an index or a header, and files that only look like raw data."""

import gzip
import io
import pickle
import sqlite3
import struct

import numpy as np
import pyarrow as pa
import pytest
import torch

from .helpers import notes, tar, types, values

DOCUMENTS = [[[1, 2], [70]], [], [[4, 5, 6, 7, 8]]]
FLAT = [[1, 2, 70], [], [4, 5, 6, 7, 8]]


def megatron(documents, dtype="<u2", bounds=None):
    """Returns the contents of a .bin file and of its .idx file."""
    sequences = [np.array(sequence, dtype) for document in documents for sequence in document]
    lengths = np.array([*map(len, sequences)], "<i4")
    starts = (np.cumsum(lengths, dtype="<i8") - lengths) * np.dtype(dtype).itemsize
    bounds = np.array(np.cumsum([0, *map(len, documents)]) if bounds is None else bounds, "<i8")
    code = {"<u2": 8, "<i4": 4, "<f8": 6}[dtype]
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, code, len(lengths), len(bounds))
    return np.concatenate(sequences).tobytes(), header + b"".join(
        map(bytes, (lengths, starts, bounds))
    )


@pytest.mark.parametrize(("dtype", "name"), [("<u2", "uint16"), ("<i4", "int32")])
def test_megatrons_documents_go_in_however_the_pair_is_named(server, client, write, dtype, name):
    tokens, index = map(write, ("in/x.bin", "in/x.idx"), megatron(DOCUMENTS, dtype))
    length = ("--sequence-length", 4)
    for args in [
        (tokens,),
        (index,),
        (index, tokens),
        (tokens.with_suffix(""),),
        (tokens.parent,),
        (tokens.parent, *length),
    ]:
        server.run("ingest", "d", *args)
    assert "has no effect" in notes(server, "ingest", "d", tokens, index, *length)
    assert types(server) == {"tokens": f"{name}[*]"} and values(client)["tokens"] == FLAT * 7
    server.run("ingest", "cut", tokens, *length)
    assert types(server, "cut") == {"tokens": f"{name}[4]"}
    assert values(client, "cut")["tokens"] == [[1, 2, 70, 4], [5, 6, 7, 8]]


def test_a_long_index_and_one_that_lists_no_documents(server, client, write):
    documents = [[[n % 9] * (n % 7)] for n in range(300_000)]
    tokens, _ = map(write, ("x.bin", "x.idx"), megatron(documents, "<i4", bounds=[0]))
    server.run("ingest", "d", tokens)
    assert client.describe("d").samples == 300_000
    assert client.get("d", range(0, 300_000, 997)).tokens.tolist() == [
        d[0] for d in documents[::997]
    ]


def test_a_pair_that_does_not_agree_is_refused(server, write):
    tokens, index = megatron(DOCUMENTS)
    for pair, words in [
        ((tokens[:-2], index), "truncated"),
        ((tokens + b"ab", index), "accounts for only 16"),
        ((tokens, index[:-1]), "does not fit its counts"),
        ((tokens, index[:18] + b"\xff" * 7 + b"\x0f" + index[26:]), "does not fit its counts"),
        ((tokens, index[:34] + b"\xff\xff\xff\x7f" + index[38:]), "limit of 256 MiB"),
        ((tokens, index[:34] + b"\x01" + index[35:]), "does not start where"),
        (megatron(DOCUMENTS, bounds=[0, 2]), "belong to no document"),
        (megatron(DOCUMENTS, bounds=[0, 2, 1, 3]), "out of order"),
        (megatron(DOCUMENTS, "<f8"), "no integer"),
    ]:
        assert words in server.fails("ingest", "d", *map(write, ("x.bin", "x.idx"), pair))
    assert "y.bin" in server.fails("ingest", "d", write("y.idx", index))
    assert server.names() == []


@pytest.mark.parametrize(("mark", "dtype"), [((20240520, 1), "uint16"), ((20240801, 7), "uint32")])
def test_a_shard_of_llm_c_is_read_by_its_header(server, client, write, mark, dtype):
    shard = np.pad(np.int32([*mark, 8]), (0, 253)).tobytes() + np.arange(8, dtype=dtype).tobytes()
    length = ("--sequence-length", 4)
    server.run(
        "ingest", "d", write("a.bin", shard), write("b.bin.gz", gzip.compress(shard)), *length
    )
    assert types(server) == {"tokens": f"{dtype}[4]"}
    assert values(client)["tokens"] == [[0, 1, 2, 3], [4, 5, 6, 7]] * 2
    assert "truncated" in server.fails("ingest", "e", write("a.bin", shard[:-4]), *length)
    assert "against --token-type" in server.fails(
        "ingest", "e", write("a.bin", shard), *length, "--token-type", "int64"
    )
    assert "--sequence-length" in server.fails("ingest", "e", write("a.bin", shard))
    assert "llm.c" in server.fails("ingest", "e", write("a.bin", shard), "--record-size", 4)


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def test_no_raw_reader_takes_a_container_for_data(server, client, write, parquet):
    numbers = np.arange(64)
    database = sqlite3.connect(":memory:")
    database.execute("create table t (x)")
    for contents, words in [
        (parquet({"x": numbers}).read_bytes(), "Parquet"),
        (pa.schema({"x": pa.int8()}).serialize().to_pybytes(), "Arrow stream"),
        (saved(lambda file: np.savez(file, numbers)), "zip"),
        (saved(lambda file: torch.save(torch.ones(9), file)), "zip"),
        (pickle.dumps(numbers.tolist()), "pickle"),
        (gzip.compress(numbers), "gzip"),
        (pa.compress(numbers.tobytes(), "zstd", asbytes=True), "zstd"),
        (tar([("a.bin", b"12")]), "tar"),
        (database.serialize(), "SQLite"),
        (struct.pack(">iii", 0x802, 2, 3) + bytes(6), "IDX"),
        (struct.pack("<Q", 2) + b'{"' + bytes(4), "safetensors"),
        (bytes(8) + bytes.fromhex("29039807") + bytes(4), "TFRecord"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
    ]:
        path = write("x.bin", contents)
        for flags in [("--record-size", 1), ("--sequence-length", 1), ("--format", "text")]:
            assert words in server.fails("ingest", "d", path, *flags)
    assert "NumPy" in server.fails(
        "ingest",
        "d",
        write("x.npy", saved(lambda file: np.save(file, numbers))),
        "--record-size",
        8,
    )
    assert "meta.json" in server.fails(
        "ingest", "d", write("a.bin", bytes(4)), write("meta.json", "{}"), "--sequence-length", 1
    )
    assert server.names() == []

    server.run("ingest", "d", write("x.bin", b"PAR1\0\1"), "--record-size", 6, "--ignore-signature")
    server.run("ingest", "genes", write("t.csv", "PAR1,PAR2\n1,2\n"))
    assert (values(client), values(client, "genes")) == (
        {"data": [[*b"PAR1\0\1"]]},
        {"par1": [1], "par2": [2]},
    )
