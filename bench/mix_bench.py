"""A mixture beside one source, and seeks and `explain` by size."""

import functools
import statistics
from collections.abc import Callable

import croupier
from measure import add_records, flags, in_turn, loader, ratios, seconds, spread, time_epoch

SOURCES = 8
CALLS = 200


def against_one_source(gigabytes: float, rounds: int) -> None:
    print(
        "A mixture of 160-byte records, batch 4,096; the target for 8 sources is 80% of one",
        flush=True,
    )
    weights = {f"part {number}": number + 1 for number in range(SOURCES)}
    unit = int(gigabytes * 1e9) // 160 // sum(weights.values())
    samples = unit * sum(weights.values())
    with croupier.serve() as server:
        client = croupier.Client(server.address)
        for name, size in [("one", samples), *((name, unit * weights[name]) for name in weights)]:
            add_records(server.address, name, size)
        client.mix("mixture", weights, samples)
        client.mix("shuffled turns", weights, samples, shuffle_turns=True)

        def rate(source: str, _: int) -> float:
            # Always read epoch 0. A later epoch would end by reading ahead into one that never
            # comes.
            batches = functools.partial(loader, server.address, source, 4096)
            return time_epoch(batches, 0, samples)[1]

        names = ("one", "mixture", "shuffled turns")
        rates = in_turn({name: functools.partial(rate, name) for name in names}, rounds)
    for name, values in rates.items():
        print(f"  {name}, M samples/s: {spread(values, 1e6)}")
    print(f"  % of one source's rate: {spread(ratios(rates['mixture'], rates['one']), 0.01)}")
    shuffled = ratios(rates["shuffled turns"], rates["mixture"])
    print(f"  shuffled turns, % of the mixture's rate: {spread(shuffled, 0.01)}")


def compare(work: dict[str, Callable[[int], object]], calls: int, rounds: int) -> None:
    """Times two kinds of call, and prints their medians and the second's ratio to the first."""
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(rounds):
        for name, call in work.items():
            each = [seconds(functools.partial(call, number)) for number in range(calls)]
            times[name].append(statistics.median(each))
    for name, values in times.items():
        print(f"  {name}, ms: {spread(values, 1e-3)}")
    first, second = times.values()
    print(f"  the second against the first: {spread(ratios(second, first))} x", flush=True)


def by_size(rounds: int) -> None:
    with croupier.serve() as server:
        client = croupier.Client(server.address)

        def explain(samples: int) -> Callable[[int], object]:
            client.append(str(samples), range(samples))
            return lambda n: client.explain(str(samples), samples // CALLS * n, 256, epoch=n)

        print("explain on range datasets; the target is 2 x at most")
        compare({f"{n:,} samples": explain(n) for n in (10**6, 10**9)}, CALLS, rounds)

        for number in range(100):
            client.append(f"s{number}", range(10**8))
        client.mix("huge", {f"s{number}": number + 1 for number in range(100)}, 10**10)

        def seek(steps: int) -> Callable[[int], object]:
            def first_batch(epoch: int) -> object:
                batches = loader(server.address, "huge", 4096, epoch)
                batches.skip(steps)
                return next(iter(batches))

            return first_batch

        print("The first batch of a mixture of 100 range datasets and 10^10 samples")
        compare({"at step 1": seek(1), "at 99%": seek(99 * 10**8 // 4096)}, CALLS // 10, rounds)


if __name__ == "__main__":
    given = flags(__doc__).parse_args()
    against_one_source(given.gigabytes, given.rounds)
    by_size(given.rounds)
