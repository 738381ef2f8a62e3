"""How well each shuffle mixes Fashion-MNIST that was stored sorted by label."""

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import croupier
from measure import Array, fashion_mnist, flags, spread

PARTITIONS, BUFFER, BATCH, EPOCHS = 1000, 1000, 128, 5
FULL, BUFFERED = "Full shuffle", f"Buffer of {BUFFER:,}"
SHUFFLES: dict[str, dict[str, Any]] = {
    "No shuffle": {"shuffle": False},
    BUFFERED: {"shuffle": False},
    **{f"Window {window}": {"window": window} for window in (1, 16, 100, 256)},
    FULL: {"window": PARTITIONS},
}


def through_a_buffer(samples: int, random: np.random.Generator) -> Iterator[int]:
    """Each sample that is read takes the place of a random one in the buffer."""
    buffer = list(range(BUFFER))
    for sample, slot in enumerate(random.integers(0, BUFFER, samples - BUFFER), BUFFER):
        yield buffer[slot]
        buffer[slot] = sample
    yield from random.permutation(buffer)


def entropy(labels: Array) -> float:
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(shares @ np.log2(1 / shares))


def trial(server: str, images: Array, labels: Array, name: str, seed: int) -> tuple[float, float]:
    """The mean label entropy of a batch in bits, and the test accuracy."""
    source, epochs, shuffle = "sorted", EPOCHS, SHUFFLES[name]
    client = croupier.Client(server)
    if name == BUFFERED:
        # Croupier has no buffer shuffle, so the buffered epochs are stored end to end.
        source, epochs, random = f"buffered {seed}", 1, np.random.default_rng(seed)
        for _ in range(EPOCHS):
            order = list(through_a_buffer(len(labels), random))
            client.append(source, images[order], labels=labels[order])
    batches = croupier.Loader(source, BATCH, seed=seed, fields=[], server=server, **shuffle)
    bits = statistics.mean(entropy(batch.labels) for _ in range(epochs) for batch in batches)
    with tempfile.NamedTemporaryFile("r") as metrics:
        command = [
            *("croupier-train", f"--server={server}", "--device=cpu", "--threads=1"),
            *(f"--source={source}", "--validation-source=test", f"--metrics={metrics.name}"),
            *(f"--batch-size={BATCH}", f"--num-epochs={epochs}", f"--seed={seed}"),
            f"--window={shuffle['window']}" if "window" in shuffle else "--no-shuffle",
        ]
        subprocess.run(command, check=True, capture_output=True)
        last = Path(metrics.name).read_text().splitlines()[-1]
    return bits, json.loads(last)["validation_accuracy"]


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("fashion", type=Path, help="the folder of Fashion-MNIST")
    given = parser.parse_args()
    images, labels = fashion_mnist(given.fashion, "train")
    order = np.argsort(labels, kind="stable")
    images, labels = images[order], labels[order]
    print("Shuffle quality; window 100's targets are 97%, and 0.5 points", flush=True)
    with croupier.serve() as server, ThreadPoolExecutor(os.cpu_count()) as pool:
        client = croupier.Client(server.address)
        client.append("sorted", images, labels=labels, partition_samples=len(labels) // PARTITIONS)
        test_images, test_labels = fashion_mnist(given.fashion, "t10k")
        client.append("test", test_images, labels=test_labels)
        trials = {
            name: [
                pool.submit(trial, server.address, images, labels, name, seed)
                for seed in range(given.rounds)
            ]
            for name in SHUFFLES
        }
        results = {name: np.array([each.result() for each in trials[name]]) for name in trials}
    for name, figures in results.items():
        (bits, accuracy), (full_bits, full_accuracy) = figures.T, results[FULL].T
        print(f"  {name}, bits of label entropy: {spread(bits, digits=4)}")
        print(f"    % of the full shuffle's: {spread(bits / full_bits, 0.01)}")
        print(f"    test accuracy, %: {spread(accuracy, 0.01, digits=4)}")
        points = 100 * (accuracy - full_accuracy).mean()
        print(f"    mean points against the full shuffle: {points:.2f}")


if __name__ == "__main__":
    main()
