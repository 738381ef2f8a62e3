"""Stores Fashion-MNIST (Zalando Research, MIT licence) for the other examples.

usage: prepare.py FOLDER_OF_IDX_FILES
"""

import gzip
import io
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import croupier


def read(path: Path, header_bytes: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)


def jpeg(image: NDArray[np.uint8]) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=90)
    return file.getvalue()


def main() -> None:
    folder, client = Path(sys.argv[1]), croupier.Client()
    for name, prefix in [("fashion", "train"), ("fashion-test", "t10k")]:
        images = read(folder / f"{prefix}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
        labels = read(folder / f"{prefix}-labels-idx1-ubyte.gz", 8)
        # With a request id, running this again adds nothing.
        client.append(name, {"image": images}, labels=labels, request_id="prepare")
        files = ({"jpeg": jpeg(image)} for image in images)
        client.append(f"{name}-jpeg", files, labels=labels, request_id="prepare")
    for source in client.list():
        print(source.name, source.samples)


if __name__ == "__main__":
    main()
