"""A filter on two columns of a Parquet file, beside DuckDB on the same file.

docs/reference/performance.md has the method and the figures.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import croupier
from measure import flags, in_turn, peak_bytes, ratios, seconds, spread

WHERE = "quality >= 0.6 AND lang <> 'de'"
LANGUAGES = pa.array(["en", "de", "fr", "es", "zh", "ja", "pt-BR", "ru"])
SHARES = [0.4, 0.15, 0.1, 0.1, 0.1, 0.05, 0.05, 0.05]
# This is the size of a row group that pyarrow writes by default.
GROUP = 1 << 20


def rows_from(first: int, end: int) -> pa.Table:
    draw, count = np.random.default_rng(first), end - first
    return pa.table(
        {
            "id": np.arange(first, end),
            "quality": draw.random(count, np.float32),
            "site": draw.integers(0, 10_000, count, np.int32),
            "lang": LANGUAGES.take(draw.choice(len(LANGUAGES), count, p=SHARES)),
            "words": draw.integers(0, 2000, count, np.int16),
        }
    )


def write_parquet(path: Path, rows: int) -> None:
    with pq.ParquetWriter(path, rows_from(0, 1).schema) as writer:
        for first in range(0, rows, GROUP):
            writer.write_table(rows_from(first, min(first + GROUP, rows)))


def against_duckdb(folder: Path, rows: int, rounds: int) -> None:
    print(f"{WHERE}, on {rows:,} rows; the target for linked Parquet is 0.5 x DuckDB", flush=True)
    path = folder / "rows.parquet"
    write_parquet(path, rows)
    database = duckdb.connect()
    passing = f"FROM read_parquet('{path}', file_row_number = true) WHERE {WHERE}"
    [(due,)] = database.execute(f"SELECT count(*) {passing}").fetchall()

    def query(text: str, _: int) -> float:
        return rows / seconds(lambda: database.execute(text).fetchall())

    with croupier.serve(link_roots=[folder]) as server:
        client = croupier.Client(server.address)
        client.link("linked", path)
        for first in range(0, rows, 8 * GROUP):
            part = range(first // GROUP, -(-min(first + 8 * GROUP, rows) // GROUP))
            client.append("ingested", pq.ParquetFile(path).read_row_groups(part))

        def select(source: str, number: int) -> float:
            name = f"{source} {number}"
            taken = seconds(lambda: client.select(source, name, where=WHERE))
            if client.describe(name).samples != due:
                raise SystemExit(f"the selection from {source} differs from DuckDB's")
            return rows / taken

        # A selection stores which rows have passed, which a count does not.
        keep = f"CREATE OR REPLACE TABLE kept AS SELECT file_row_number {passing}"
        peers = {
            "DuckDB, counting the rows": partial(query, f"SELECT count(*) {passing}"),
            "DuckDB, keeping their numbers": partial(query, keep),
        }
        own = {f"Croupier, {name}": partial(select, name) for name in ("linked", "ingested")}
        rates = in_turn({**peers, **own}, rounds)
        for name, rate in rates.items():
            print(f"  {name}, M rows/s: {spread(rate, 1e6)}")
            for peer in peers if name in own else ():
                print(f"    times {peer}: {spread(ratios(rate, rates[peer]))}")
        print(f"  the server's peak memory, MiB: {peak_bytes(server.pid) >> 20}")


if __name__ == "__main__":
    parser = flags(__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000, help="of the Parquet file")
    given = parser.parse_args()
    # Nothing is shuffled here.
    warnings.filterwarnings("ignore", "the partitions are so large")
    with tempfile.TemporaryDirectory() as temporary:
        against_duckdb(Path(temporary), given.rows, given.rounds)
