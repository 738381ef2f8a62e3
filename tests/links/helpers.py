"""Files of every format that can be linked, and what a source holds."""

import datetime
import json
import struct

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq

import croupier
from ingest.helpers import tar
from ingest.test_tokens import megatron

ROWS = 60


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def table(first=0, rows=ROWS):
    """A table with most kinds of column, whose values follow from the row's number."""
    numbers = range(first, first + rows)
    return pa.table(
        {
            "id": [1000 - 3 * i for i in numbers],
            "y": [("cat", "dog", "eel")[i % 7 % 3] for i in numbers],
            "x": pa.array([None if i % 9 == 4 else i / 4 for i in numbers], pa.float32()),
            "text": [f"row {i} " * (i % 13) for i in numbers],
            "tokens": pa.array([[*range(i % 11)] for i in numbers], pa.list_(pa.int32())),
            "pair": pa.array([[i, -i] for i in numbers], pa.list_(pa.int16(), 2)),
            "image": [{"bytes": bytes([i % 256]) * (i % 97), "path": f"{i}.png"} for i in numbers],
            "tags": [[str(i)] * (i % 3) for i in numbers],
            "kind": pa.array([f"k{i % 4}" for i in numbers]).dictionary_encode(),
            "day": [datetime.date(2020, 1, 1 + i % 28) for i in numbers],
        }
    )


ROLES = {"keys": "id", "labels": "y"}


def parquet_files(folder, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for part in (0, 1):
        pq.write_table(table(part * ROWS), folder / f"{part}.parquet", **options)
    return folder / "*.parquet"


def row_groups(folder):
    return parquet_files(folder, row_group_size=16, write_page_index=False), ROLES


def pages(folder):
    options = {"data_page_size": 200, "write_batch_size": 3, "dictionary_pagesize_limit": 100}
    files = parquet_files(folder, write_page_index=True, row_group_size=50, **options)
    return files, ROLES | {"partition_samples": 7}


def split_row_groups(folder):
    files = parquet_files(folder, write_page_index=False, data_page_version="2.0")
    return files, ROLES | {"partition_samples": 7, "drop_columns": ["tags"]}


def hive(folder):
    for part, place in enumerate(["lang=de/year=2020", "lang=7/year=2021"]):
        (folder / place).mkdir(parents=True)
        columns = table(part * ROWS).select(["id", "text", "pair"])
        pq.write_table(columns, folder / place / "t.parquet")
    return folder, {"vector": "v"}


def hive_with_gaps(folder):
    (folder / "lang=de").mkdir()
    columns = pa.table({"lang": [None if i % 20 < 12 else "en" for i in range(ROWS)]})
    pq.write_table(columns, folder / "lang=de" / "t.parquet", row_group_size=8)
    return folder, {"partition_samples": 5}


def unlike_files(folder):
    pq.write_table(pa.table({"a": pa.array([1, 2], pa.int8()), "b": ["p", "q"]}), folder / "0.pq")
    pq.write_table(pa.table({"A": pa.array([0.5], pa.float32())}), folder / "1.pq")
    return folder, {}


def arrow_file(folder):
    for part in (0, 1):
        pa.feather.write_feather(table(part * ROWS), folder / f"{part}.arrow", chunksize=25)
    return folder, ROLES


def arrow_stream(folder, columns=None):
    whole = table().select(columns or table().column_names)
    with pa.ipc.new_stream(folder / "t.arrow", whole.schema) as writer:
        writer.write_table(whole, max_chunksize=25)
    return folder / "t.arrow", ROLES | {"partition_samples": 20}


def plain_arrow_stream(folder):
    return arrow_stream(folder, ["id", "y", "x", "tokens", "image"])


def arrow_in_parts(folder):
    whole = table().drop_columns("kind")
    whole = whole.append_column(
        "on", pa.array([None if i % 5 == 0 else i % 3 == 0 for i in range(ROWS)])
    )
    whole = whole.append_column("none", pa.nulls(ROWS))
    nested = [
        None if i % 7 == 1 else [{"k": str(i), "v": [i] * j} for j in range(i % 3)]
        for i in range(ROWS)
    ]
    whole = whole.append_column("nested", pa.array(nested))
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(ROWS * 6).reshape(ROWS, 2, 3))
    whole = whole.append_column("tensor", tensors)
    pa.feather.write_feather(whole, folder / "t.arrow", compression="uncompressed")
    return folder, ROLES | {"partition_samples": 7}


def large_arrow_rows(folder):
    blobs = pa.array([bytes([i]) * (70_000 + i) for i in range(ROWS)], pa.large_binary())
    whole = table().select(["id", "y", "x"]).append_column("blob", blobs)
    with pa.ipc.new_stream(folder / "t.arrow", whole.schema) as writer:
        writer.write_table(whole, max_chunksize=40)
    return folder, ROLES


def json_lines(folder):
    for part in (0, 1):
        rows = table(part * ROWS).select(["id", "y", "x", "text", "tokens", "tags"]).to_pylist()
        lines = [json.dumps(row | {"Meta": {"n": row["id"], "empty": {}}}) for row in rows]
        put(folder / f"{part}.jsonl", "\ufeff" + "\r\n \n".join(lines) + "\n" * part)
    return folder, ROLES | {"partition_samples": 9}


def members(first, size=40, rows=ROWS):
    for i in range(first, first + rows):
        yield f"s/{i:04}.jpg", bytes([i % 256]) * (size + i % 700)
        yield f"s/{i:04}.cls", b"%d" % (i % 5)
        if i % 4:
            yield f"s/{i:04}.{'long' * 30}.txt", f"é {i}".encode()


def shards(folder, size=40):
    put(folder / "0.tar", tar(members(0, size)))
    put(folder / "1.tar", tar(sorted(members(ROWS, size), key=lambda file: file[0][6:])))
    return folder / "{0..1}.tar", {"partition_samples": 9}


def large_shards(folder):
    return shards(folder, 70_000)[0], {}


def images(folder):
    for i in range(30):
        put(folder / "abc"[i % 3] / f"{i} é.png", b"\x89PNG" + bytes([i]) * 3000 * i)
    return folder, {}


def sounds(folder):
    for i in range(12):
        put(folder / "clips" / f"{i}.wav", b"RIFF" + bytes([i]) * 20_000 * i)
    rows = "".join(f"clips/{i}.wav;says {i};{i % 3};{i},5\n" for i in range(12))
    put(folder / "metadata.csv", "file_name;words;y;seconds\n" + rows)
    return folder, {"labels": "y"}


def numpy_array(folder, change=lambda array: array, width=6):
    np.save(folder / "x.npy", change(np.arange(ROWS * width, dtype="<f4").reshape(ROWS, 2, -1)))
    np.save(folder / "y.npy", np.arange(ROWS) % 4)
    return folder / "x.npy", {"labels_file": folder / "y.npy", "partition_samples": 16}


def large_swapped_array(folder):
    return numpy_array(folder, lambda array: array.astype(">f4"), 20_000)


def fortran_array(folder):
    return numpy_array(folder, np.asfortranarray)


def records(folder):
    put(folder / "r.bin", b"".join(struct.pack(">hq", i - 5, i * i) for i in range(ROWS)))
    options = {"record_size": 10, "label_size": 2, "byte_order": "big", "partition_samples": 7}
    return folder / "r.bin", options


def tokens(folder):
    values = np.arange(100, 1100, dtype="<u2")
    put(folder / "0.bin", values.tobytes())
    header = np.zeros(256, "<i4")
    header[:3] = 20240520, 1, len(values)
    put(folder / "1.bin", header.tobytes() + values[::-1].tobytes())
    np.save(folder / "2.npy", values + 7)
    options = {"sequence_length": 8, "token_type": "uint16", "partition_samples": 50}
    return [folder / "0.bin", folder / "1.bin", folder / "2.npy"], options


def documents(folder):
    pair = megatron([[[*range(i % 9)], [i]] for i in range(ROWS)] + [[]], "<i4")
    for name, contents in zip(("m.bin", "m.idx"), pair, strict=True):
        put(folder / name, contents)
    return folder / "m", {"partition_samples": 7}


# Each writes files into a folder, and returns the paths and the options that link them.
FORMATS = [
    *(row_groups, pages, split_row_groups, hive, hive_with_gaps, unlike_files),
    *(arrow_file, arrow_stream, plain_arrow_stream, arrow_in_parts, large_arrow_rows),
    json_lines,
    *(shards, large_shards, images, sounds),
    *(numpy_array, large_swapped_array, fortran_array, records, tokens, documents),
]

FLAGS = {"keys": "key-column", "labels": "label-column", "drop_columns": "drop-column"}


def arguments(paths, options):
    """The same paths and options, for the command line."""
    words = [*paths] if isinstance(paths, list) else [paths]
    for name, value in options.items():
        words += ["--" + FLAGS.get(name, name.replace("_", "-")), *np.atleast_1d(value)]
    return words


def rows_of(samples):
    """Each sample's columns by its key, in the samples' order."""
    columns = {"label": samples.labels, **samples.fields}
    columns |= {f"{name} is null": nulls for name, nulls in samples.nulls.items()}
    lists = {
        name: [row.tobytes() for row in column] if hasattr(column, "ndim") else column.tolist()
        for name, column in columns.items()
        if column is not None
    }
    return {
        key: {name: values[row] for name, values in lists.items()}
        for row, key in enumerate(samples.keys.tolist())
    }


def epoch(source, batch_size=17, **options):
    """An epoch's samples, each of which must come once."""
    loader = croupier.Loader(source, batch_size, **options)
    rows = {key: row for batch in loader for key, row in rows_of(batch).items()}
    assert len(rows) == loader.samples
    return rows
