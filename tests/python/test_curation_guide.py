import os

import pytest

from .guides import run_guide


def test_the_guide_prints_what_it_shows(tmp_path):
    if not os.environ.get("FASHION_MNIST"):
        pytest.skip("Debian's dataset-fashion-mnist could not be fetched")
    folder = os.path.abspath(os.environ["FASHION_MNIST"])
    run_guide("curation.md", tmp_path, FASHION_MNIST=folder, OPENBLAS_NUM_THREADS="1")
