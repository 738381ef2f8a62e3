"""Measures how full packs and buckets are, and how fast they are made, read and resumed.

docs/reference/performance.md has the method and the figures.
"""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import croupier
from measure import Array, flags, in_turn, peak_bytes, ratios, seconds, spread, touch
from peers.packers import BATCH, LENGTH, PACKERS

DRAW = np.random.default_rng(0)
# The median and the sigma of log-normal lengths.
KINDS = {"web": (400, 1.1), "chat": (300, 0.7), "code": (700, 1.5)}
BUDGET = 32_768


def lengths_of(kind: str, tokens: int) -> Array:
    median, sigma = KINDS[kind]
    count = int(tokens / (median * np.exp(sigma**2 / 2)))
    return np.ceil(DRAW.lognormal(np.log(median), sigma, count)).astype(np.int64)


def table_of(lengths: Array) -> pa.Table:
    """Returns documents of int32 tokens, some of which are much commoner than others."""
    ends = np.cumsum([0, *lengths]).astype(np.int32)
    tokens = np.exp(DRAW.random(ends[-1], np.float32) * np.log(np.float32(50_257)))
    return pa.table({"input_ids": pa.ListArray.from_arrays(ends, tokens.astype(np.int32))})


def fill(tokens: int) -> None:
    print("Fill, %; the targets are 99.5 for concat, 99.3 for fit and 98 for buckets")
    with croupier.serve() as server:
        client = croupier.Client(server.address)
        for kind in KINDS:
            print(f"  {kind}")
            lengths = lengths_of(kind, tokens)
            client.append(kind, table_of(lengths))
            short = client.select(kind, f"{kind} short", keys=np.flatnonzero(lengths <= BUDGET))
            made = {"buckets": client.bucket(short.name, "b", field="input_ids", budget=BUDGET)}
            for length in (2048, 8192):
                for mode in ("concat", "fit"):
                    name = f"{mode} at {length}"
                    made[name] = client.pack(
                        kind, name, field="input_ids", length=length, mode=mode
                    )
            for name, source in made.items():
                assert source.packing
                print(f"    {name}: {100 * source.packing.fill:.2f}", flush=True)
            client.delete(kind, force=True)


def beside_peers(tokens: int, rounds: int) -> None:
    print(f"{tokens / 1e6:.0f} M web-like tokens in Parquet, packed; the target is 20 x Zephon")

    def in_new_process(name: str, folder: str, _: int) -> float:
        command = [sys.executable, "-W", "ignore", "-m", "peers.packers", name, folder]
        return float(subprocess.check_output(command, cwd=Path(__file__).parent).split()[-1])

    with tempfile.TemporaryDirectory() as folder:
        for number in range(10):
            table = table_of(lengths_of("web", tokens // 10))
            pq.write_table(table, Path(folder, f"{number}.parquet"), row_group_size=1000)
        rates = in_turn({n: partial(in_new_process, n, folder) for n in PACKERS}, rounds)
    for name, values in rates.items():
        print(f"  {name}, M tokens/s: {spread(values, 1e6)}")
        if not name.startswith("Croupier"):
            print(f"    Croupier's concat, x: {spread(ratios(rates['Croupier, concat'], values))}")


def from_known_lengths(rounds: int) -> None:
    print("Forming packs from chat-like lengths in memory, M documents/s; the target is 5")
    lengths = lengths_of("chat", 2 * 10**9).astype(np.uint32).tobytes()
    runs = [subprocess.check_output(["form_packs"], input=lengths).split() for _ in range(rounds)]
    for mode, rates in zip(("concat", "fit"), zip(*runs, strict=True), strict=True):
        print(f"  {mode}: {spread(map(float, rates), 1e6)}")


def from_a_dataset(tokens: int, rounds: int) -> None:
    lengths = lengths_of("chat", tokens // 10)
    with tempfile.TemporaryDirectory() as data:
        with croupier.serve(data) as server:
            for _ in range(10):
                croupier.Client(server.address).append("documents", table_of(lengths))
        with croupier.serve(data) as server:
            client = croupier.Client(server.address)
            pack = partial(client.pack, "documents", field="input_ids", length=LENGTH)
            times = [seconds(partial(pack, f"packs {number}")) for number in range(rounds)]
            print(f"Packing {tokens / 1e6:.0f} M ingested chat-like tokens, which are read for it")
            print(f"  M documents/s: {spread((10 * len(lengths) / one for one in times), 1e6)}")
            print(f"  the server's peak, MiB: {peak_bytes(server.pid) / 2**20:.0f}")
        reading(data, 10 * int(lengths.sum()), rounds)


def reading(data: str, tokens: int, rounds: int) -> None:
    documents = round(BATCH * LENGTH / (KINDS["chat"][0] * np.exp(KINDS["chat"][1] ** 2 / 2)))
    entrants: dict[str, tuple[str, int, list[str] | None]] = {
        "unpacked": ("documents", documents, None),
        "packed, the tokens alone": ("packs 0", BATCH, ["input_ids"]),
        "packed, every field": ("packs 0", BATCH, None),
    }

    def rate(source: str, size: int, fields: list[str] | None, _: int) -> float:
        def epoch() -> None:
            for batch in croupier.Loader(source, size, server=server.address, fields=fields):
                values = np.ravel(getattr(batch["input_ids"], "values", batch["input_ids"]))
                touch(values[: len(values) // 2 * 2])

        with croupier.serve(data) as server:
            return tokens / seconds(epoch)

    print("An epoch of those tokens from a new server; the target is 70% of unpacked")
    rates = in_turn({name: partial(rate, *how) for name, how in entrants.items()}, rounds)
    for name, values in rates.items():
        print(f"  {name}, M tokens/s: {spread(values, 1e6)}")
        print(f"    % of unpacked: {spread(ratios(values, rates['unpacked']), 0.01)}")

    def first_batch(share: float, _: int) -> float:
        def once(seed: int) -> float:
            with croupier.serve(data) as server:
                loader = croupier.Loader("packs 0", BATCH, seed=seed, server=server.address)
                if steps := int(share * len(loader)):
                    loader.skip(steps)
                return seconds(lambda: next(iter(loader)))

        return statistics.median(map(once, range(5)))

    print("The first batch of those packs from a new server; the target is 1.5 x at most")
    times = in_turn({f"at {at:.0%}": partial(first_batch, at) for at in (0, 0.99)}, rounds)
    for name, values in times.items():
        print(f"  {name}, ms: {spread(values, 1e-3)}")
    print(f"  the second against the first: {spread(ratios(times['at 99%'], times['at 0%']))} x")


if __name__ == "__main__":
    given = flags(__doc__).parse_args()
    all_tokens = int(given.gigabytes * 1e9) // 4
    fill(all_tokens // 10)
    beside_peers(all_tokens // 4, given.rounds)
    from_known_lengths(given.rounds)
    from_a_dataset(all_tokens, given.rounds)
