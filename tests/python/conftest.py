import os
from pathlib import Path

import numpy as np
import pytest

import croupier


@pytest.fixture
def client(server, monkeypatch):
    """Of a fresh server, which every loader finds through the environment."""
    monkeypatch.setenv("CROUPIER_SERVER", server.address)
    return croupier.Client()


@pytest.fixture
def fill(client):
    """Appends samples whose label and field `x` follow from the key."""

    def fill(count, name="d", first=0, **options):
        keys = np.arange(first, first + count)
        x = np.stack([keys * 3, -keys], 1)
        client.append(name, {"x": x}, keys=keys, labels=keys % 10, **options)

    return fill


@pytest.fixture
def fashion_mnist():
    if not os.environ.get("FASHION_MNIST"):
        pytest.skip("Debian's dataset-fashion-mnist could not be fetched")
    return Path(os.environ["FASHION_MNIST"])
