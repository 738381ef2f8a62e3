"""Fixing labels among few and many samples, and streaming through annotations."""

import functools
import tempfile
from pathlib import Path

import numpy as np

import croupier
from measure import add_records, flags, in_turn, loader, ratios, seconds, spread, time_epoch

CHUNK = 10_000_000
FIXED = 1000
FEW = 1_000_000


def logged_bytes(folder: Path) -> int:
    """A small write goes through the log. The other files change by compactions too."""
    return sum(path.stat().st_size for path in folder.rglob("*.log"))


def fix_labels(many: int, rounds: int) -> None:
    print(f"Fixing {FIXED:,} labels among {many:,} samples; the target is 2 x those among {FEW:,}")
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as data, croupier.serve(data) as server:
        client = croupier.Client(server.address)
        sizes = {"few": FEW, "many": many}
        for dataset, samples in sizes.items():
            for start in range(0, samples, CHUNK):
                client.append(dataset, labels=np.arange(start, min(start + CHUNK, samples)) % 10)
        space: dict[str, list[float]] = {dataset: [] for dataset in sizes}

        def fix(dataset: str, number: int) -> float:
            keys = random.choice(sizes[dataset], FIXED, replace=False)
            name, labels = f"{dataset} {number}", (keys + 1) % 10
            before = logged_bytes(Path(data))
            taken = seconds(lambda: client.annotate(dataset, name, keys=keys, labels=labels))
            space[dataset].append(logged_bytes(Path(data)) - before)
            return taken

        times = in_turn({dataset: functools.partial(fix, dataset) for dataset in sizes}, 4 * rounds)
    for what, figures, unit in (("ms", times, 1e-3), ("KiB on disk", space, 1024)):
        print(f"  among few, {what}: {spread(figures['few'], unit)}")
        print(f"  among many, {what}: {spread(figures['many'], unit)}")
        print(f"    times among few: {spread(ratios(figures['many'], figures['few']))}")


def stream(gigabytes: float, rounds: int) -> None:
    print("160-byte records through two annotations, batch 4,096; the target is 80% of the parent")
    samples = int(gigabytes * 1e9) // 160
    random = np.random.default_rng(0)
    with croupier.serve() as server:
        client = croupier.Client(server.address)
        add_records(server.address, "parent", samples)
        field = next(iter(client.describe("parent").fields))
        some = [random.choice(samples, samples // 100, replace=False) for _ in range(2)]
        client.annotate("parent", "fixed", keys=some[0], labels=some[0] % 7)
        client.annotate("fixed", "labels twice", keys=some[1], labels=some[1] % 3)
        scores = random.random(samples, np.float32)
        client.annotate("fixed", "labels and a new field", {"loss": scores}, keys=range(samples))
        records = np.zeros((len(some[1]), 160), np.uint8)
        client.annotate("fixed", "labels and records", {field: records}, keys=some[1])

        def rate(source: str, epoch: int) -> float:
            batches = functools.partial(loader, server.address, source, 4096)
            return time_epoch(batches, epoch, samples)[1]

        sources = ("parent", "labels twice", "labels and a new field", "labels and records")
        rates = in_turn({source: functools.partial(rate, source) for source in sources}, rounds)
    for source, values in rates.items():
        share = spread(ratios(values, rates["parent"]), 0.01)
        print(f"  {source}, M samples/s: {spread(values, 1e6)}\n    % of the parent: {share}")


if __name__ == "__main__":
    parser = flags(__doc__)
    parser.add_argument("--keys", type=int, default=100_000_000, help="among which to fix labels")
    given = parser.parse_args()
    fix_labels(given.keys, given.rounds)
    stream(given.gigabytes, given.rounds)
