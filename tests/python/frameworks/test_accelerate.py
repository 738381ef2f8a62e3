"""Accelerate on two processes, and a resume on one."""

import pytest

import croupier

from ..guides import run_guide
from ..helpers import flat, keys
from .ranks import check_sharded_once, launch

pytestmark = pytest.mark.slow


def test_a_prepared_loader_behaves_as_accelerates_own(fill, tmp_path):
    fill(48)
    fill(37, "odd")
    ranks = launch(2, "with_accelerate.py", tmp_path, "first")
    setups = ["loader", "dataset", "sampler", "prepared", "ours"]
    check_sharded_once([rank["seen"] for rank in ranks], setups)
    for rank in ranks:
        for size, (ours, own) in rank["loops"].items():
            assert ours == own and ours[1] == [*range(37)] * 2, size
        assert (flat(rank["raw"][0]), rank["raw"][1]) == ([*range(37)], 18)
        remedies = {
            "another world": "leave out rank",
            "exact": "use 'pad'",
            "global batch": "gradient_accumulation_steps",
            "skip": "needs no skip_first_batches",
        }
        assert len(rank["errors"]) == 9
        for name, text in rank["errors"].items():
            assert remedies.get(name, "croupier.hf.prepare") in text

    loader = croupier.Loader("d", 48)
    first, second = flat(keys(loader)), flat(keys(loader))
    [resumed] = launch(1, "with_accelerate.py", tmp_path, "resume")
    assert resumed == [first[8 * steps :] for steps in range(1, 6)] + [second]


def test_the_guide(tmp_path, home):
    run_guide("accelerate.md", tmp_path, CROUPIER_HOME=str(home))
