"""Strategies beside NumPy's permutation, and selections beside their dataset."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import croupier
from measure import add_records, flags, loader, peak_bytes, ratios, seconds, spread, time_epoch

CHUNK = 10_000_000
# This many triggers fire before the timed ones, so that the strategies have a history to balance
# and to remember.
EARLIER_TRIGGERS = 2


def strategies(keys: int) -> dict[str, dict[str, Any]]:
    def coreset(presampler: str, ratio: int = 10) -> dict[str, Any]:
        config = {"strategy": presampler, "ratio": ratio}
        return {"name": "CoresetStrategy", "limit": keys // 2, "presampling_config": config}

    new = {"name": "NewDataStrategy", "limit": keys // 2}
    fresh = {"name": "FreshnessSamplingStrategy", "unused_data_ratio": 20, "limit": keys // 4}
    return {
        "NewData, lastX": new,
        "NewData, sampleUAR": new | {"limit_reset": "sampleUAR"},
        "Freshness": fresh,
        "No, with a limit": coreset("No", 100),
        "Random": coreset("Random", 50),
        "RandomNoReplacement": coreset("RandomNoReplacement"),
        "LabelBalanced": coreset("LabelBalanced", 50),
        "TriggerBalanced": coreset("TriggerBalanced", 50),
    }


def add_keys(client: croupier.Client, dataset: str, first: int, end: int) -> None:
    random = np.random.default_rng(first)
    for start in range(first, end, CHUNK):
        keys = np.arange(start, min(start + CHUNK, end))
        times = 1_700_000_000_000 + keys * 10 + random.integers(0, 1000, len(keys))
        client.append(
            dataset, keys=keys, labels=random.integers(0, 1000, len(keys)), timestamps=times
        )


def against_numpy(keys: int, rounds: int) -> None:
    print(f"Triggers over {keys:,} keys with 1,000 labels; the target is 1 x NumPy", flush=True)
    with croupier.serve() as server:
        client, named = croupier.Client(server.address), strategies(keys)
        for name, strategy in named.items():
            client.create_pipeline(name, "d", strategy, keep=1)
        for part in range(EARLIER_TRIGGERS):
            add_keys(
                client, "d", keys * part // EARLIER_TRIGGERS, keys * (part + 1) // EARLIER_TRIGGERS
            )
            for name in named:
                client.trigger(name)
        work: dict[str, Callable[[], object]] = {
            "NumPy's permutation": lambda: np.random.default_rng(0).permutation(keys)
        }
        work |= {name: functools.partial(client.trigger, name) for name in named}
        times = [{name: seconds(one) for name, one in work.items()} for _ in range(rounds)]
        rates = {name: [keys / each[name] for each in times] for name in work}
        for name, rate in rates.items():
            faster = ratios(rate, rates["NumPy's permutation"])
            print(f"  {name}, M keys/s: {spread(rate, 1e6)}\n    times NumPy: {spread(faster)}")
        print(f"  the server's peak memory, MiB: {peak_bytes(server.pid) >> 20}")

        add_keys(client, "small", 0, 1000)
        for dataset, size in (("small", 1000), ("d", keys)):
            # A trigger stands in for `select`, which ends with a describe that would count the
            # labels.
            client.create_pipeline(f"all {dataset}", dataset, {"name": "NewDataStrategy"})
            whole = functools.partial(client.trigger, f"all {dataset}")
            taken = [seconds(whole) for _ in range(rounds)]
            print(f"  all of {size:,} keys, ms: {spread(taken, 1e-3)}")


def against_the_dataset(gigabytes: float, rounds: int) -> None:
    print(
        "Selections of 160-byte records, batch 4,096; the target for 50% is 50% of all", flush=True
    )
    samples = int(gigabytes * 1e9) // 160
    with croupier.serve() as server:
        client = croupier.Client(server.address)
        add_records(server.address, "d", samples)

        def rate(source: str, size: int, epoch: int) -> float:
            batches = functools.partial(loader, server.address, source, 4096)
            return time_epoch(batches, epoch, size)[1]

        rates: dict[str, list[float]] = {}
        for number in range(rounds):
            rates.setdefault("all", []).append(rate("d", samples, 0))
            for percent in (50, 1):
                made = client.select("d", f"{percent} {number}", ratio=percent / 100, seed=number)
                for epoch, which in enumerate(("first", "second")):
                    name = f"{percent}%, {which} epoch"
                    rates.setdefault(name, []).append(rate(made.name, made.samples, epoch))
    for name, values in rates.items():
        share = spread(ratios(values, rates["all"]), 0.01)
        print(f"  {name}, M samples/s: {spread(values, 1e6)}\n    % of all: {share}")


if __name__ == "__main__":
    parser = flags(__doc__)
    parser.add_argument("--keys", type=int, default=100_000_000, help="for the strategies")
    given = parser.parse_args()
    against_numpy(given.keys, given.rounds)
    against_the_dataset(given.gigabytes, given.rounds)
