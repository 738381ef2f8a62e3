"""Numbers and short texts in linked Parquet, which are decoded without Arrow's arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier

ROWS = 2500
NUMBERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
NUMBERS += ["float32", "float64"]
SMALL_PAGES = {"data_page_size": 700, "write_batch_size": 37}


def flat_table():
    draw = np.random.default_rng(0)
    columns = {name: draw.integers(-(2**63), 2**63, ROWS).astype(name) for name in NUMBERS}
    columns["bool"] = draw.random(ROWS) < 0.5
    columns["code"] = draw.choice(["", "de", "é", "sixteen bytes!!!", "seventeen bytes!!"], ROWS)
    columns["name"] = np.array([f"{row}€" * (row % 9) for row in range(ROWS)])
    # Nulls come first, last, in a run longer than a page, and here and there.
    nulls = draw.random(ROWS) < 0.1
    nulls[:3] = nulls[-3:] = nulls[600:1900] = True
    return pa.table(
        {name: pa.array(values) for name, values in columns.items()}
        | {f"{name}?": pa.array(values, mask=nulls) for name, values in columns.items()}
        | {"kind": pa.array(columns["code"]).dictionary_encode()}
    )


def contents(source):
    [batch] = croupier.Loader(source, ROWS, shuffle=False)
    return (
        {name: column.tolist() for name, column in batch.fields.items()},
        {name: nulls.tolist() for name, nulls in batch.nulls.items()},
    )


@pytest.mark.filterwarnings("ignore:the partitions")
@pytest.mark.parametrize(
    ("writing", "linking"),
    [
        ({}, {}),
        ({"use_dictionary": False, "data_page_version": "2.0", **SMALL_PAGES}, {}),
        ({"dictionary_pagesize_limit": 900, **SMALL_PAGES}, {"partition_samples": 333}),
        ({"write_page_index": True, **SMALL_PAGES}, {"partition_samples": 333}),
        ({"use_dictionary": False, "column_encoding": {"name?": "DELTA_BYTE_ARRAY"}}, {}),
    ],
)
def test_the_values_are_those_of_an_ingest(client, folder, writing, linking):
    table = flat_table()
    pq.write_table(table, folder / "t.parquet", **writing)
    client.link("linked", folder / "t.parquet", **linking)
    client.append("ingested", table)
    assert contents("linked") == contents("ingested")


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_halves_of_a_character_are_not_text(client, folder, use_dictionary):
    halves = pa.array([b"a", b"\xc3", b"\xa9"]).view(pa.string())
    options = {"use_dictionary": use_dictionary, "write_statistics": False}
    pq.write_table(pa.table({"text": halves}), folder / "t.parquet", **options)
    client.link("d", folder / "t.parquet")
    with pytest.raises(croupier.DataLossError, match=r"row 2.* not UTF-8"):
        contents("d")
