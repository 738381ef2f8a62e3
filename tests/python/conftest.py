import os
import sys

import numpy as np
import pytest

import croupier

from .helpers import ROOT, run
from .rpc import call_method, compile_methods


@pytest.fixture
def client(server, monkeypatch):
    """A client of a fresh server, which every loader finds through the environment."""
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
def fashion(client):
    """The datasets that the examples read."""
    if not os.environ.get("FASHION_MNIST"):
        pytest.skip("Debian's dataset-fashion-mnist could not be fetched")
    run([sys.executable, ROOT / "examples/prepare.py", os.environ["FASHION_MNIST"]])


@pytest.fixture(scope="session")
def methods(tmp_path_factory):
    return compile_methods(tmp_path_factory.mktemp("protos"))


@pytest.fixture
def call(server, methods):
    """Makes a call with one request's fields, or with a dict for each request."""

    def call(method, /, *messages, **fields):
        return call_method(server.address, methods[method], messages or [fields])

    return call
