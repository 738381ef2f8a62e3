"""Decoding and augmenting JPEGs, beside a DataLoader at its best number of workers."""

import functools
import io
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import croupier
from measure import flags, in_turn, ratios, spread

BATCH = 64
CLASSES = 8
# The images' number and size, and the side of the square that is cut from each.
WORKS = [(3072, (500, 375), 224), (16384, (32, 32), 32)]

Augment = Callable[[Image.Image], torch.Tensor]


def write_photos(folder: Path, count: int, size: tuple[int, int]) -> None:
    """Writes smooth shapes with some grain, which compress about as photographs do."""
    random = np.random.default_rng(0)
    files = []
    for _ in range(64):
        shapes = Image.fromarray(random.integers(256, size=(12, 16, 3), dtype=np.uint8))
        pixels = np.asarray(shapes.resize(size)) + random.normal(0, 16, (*size[::-1], 3))
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        image.save(file := io.BytesIO(), "JPEG", quality=90)
        files.append(file.getvalue())
    for number in range(count):
        path = folder / str(number % CLASSES) / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(files[number % len(files)])


def decode(augment: Augment, sample: croupier.Sample) -> tuple[torch.Tensor, int | None]:
    return augment(Image.open(io.BytesIO(sample["image"])).convert("RGB")), sample.label


def rate(batches: Iterable[Any], count: int, _: int) -> float:
    start, seen = time.perf_counter(), 0
    for images, _labels in batches:
        # Reads every cache line, as a copy to a GPU would.
        images.view(-1)[::16].sum()
        seen += len(images)
    if seen != count:
        raise SystemExit(f"the epoch had {seen} samples, and not {count}")
    return count / (time.perf_counter() - start)


def compare(count: int, size: tuple[int, int], side: int, rounds: int) -> None:
    print(
        f"JPEGs of {size[0]} x {size[1]}, cropped to {side}, flipped and normalised; "
        f"batch {BATCH}; the target is 1 x the best DataLoader",
        flush=True,
    )
    steps = [v2.RandomResizedCrop(side), v2.RandomHorizontalFlip(), v2.PILToTensor()]
    steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.45] * 3, [0.225] * 3)]
    augment = v2.Compose(steps)
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, croupier.serve() as server:
        write_photos(Path(folder), count, size)
        photos = ImageFolder(folder, augment)
        files = [Path(path).read_bytes() for path, _ in photos.samples]
        croupier.Client(server.address).append("photos", {"image": files}, labels=photos.targets)
        peers = {
            f"DataLoader with {workers} workers": DataLoader(
                photos, BATCH, shuffle=True, num_workers=workers, persistent_workers=workers > 0
            )
            for workers in sorted({0, max(cores // 2, 1), cores, cores + 1, 2 * cores})
        }
        transform = functools.partial(decode, augment)
        ours = croupier.Loader("photos", BATCH, server=server.address, sample_transform=transform)
        loaders: dict[str, Any] = {**peers, "Croupier, default settings": ours}
        entrants = {name: functools.partial(rate, each, count) for name, each in loaders.items()}
        # The first epoch starts the persistent workers, and fills the caches.
        in_turn(entrants, 1)
        rates = in_turn(entrants, rounds)
    for name, values in rates.items():
        print(f"  {name}, images/s: {spread(values)}")
    best = max((rates[name] for name in peers), key=statistics.median)
    against = spread(ratios(rates["Croupier, default settings"], best))
    print(f"  Croupier against the best DataLoader: {against} x", flush=True)


def main() -> None:
    rounds = flags(__doc__).parse_args().rounds
    warnings.filterwarnings("ignore", "This DataLoader will create")
    torch.set_num_threads(1)
    for work in WORKS:
        compare(*work, rounds)


if __name__ == "__main__":
    main()
