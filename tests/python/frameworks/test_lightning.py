"""Lightning on two ranks."""

import pytest

from ..guides import run_guide
from ..helpers import flat
from .ranks import check_sharded_once, launch, together

pytestmark = pytest.mark.slow


def test_fit_and_resume(fill, tmp_path):
    fill(48)
    ranks = launch(2, "with_lightning.py", tmp_path, "training")
    setups = ["loader", "dataset", "persistent", "sampler", "batch sampler"]
    check_sharded_once([rank["seen"] for rank in ranks], setups)
    order = [together(rank["seen"]["loader"][epoch] for rank in ranks) for epoch in (0, 1)]
    for (taken, first), (_, second) in zip(*(rank["other"] for rank in ranks), strict=True):
        assert together([flat(first), flat(second)]) == flat(order)[taken:], taken
    for rank in ranks:
        seen = rank["seen"]
        assert rank["later"] == {setup: [[], epochs[1]] for setup, epochs in seen.items()}
        for step, epochs in rank["resumed"].items():
            assert flat(epochs) == flat(seen["loader"])[int(step) :], step

        assert rank["short"] == [epoch[:4] for epoch in seen["loader"]]
        assert rank["short later"] == [[], rank["short"][1]]
        for step, epochs in rank["short resumed"].items():
            assert flat(epochs) == flat(rank["short"])[int(step) :], step
        assert ["use_distributed_sampler=False" in text for text in rank["errors"]] == [True] * 2


def test_validate_test_and_predict_equal_a_data_loaders(fill, tmp_path):
    fill(48)
    fill(37, "odd")
    ranks = launch(2, "with_lightning.py", tmp_path, "evaluation")
    for rank in ranks:
        ours, plain = rank["ours"], rank["plain"]
        assert len(ours["in fit"]) == 6
        for stage in ("in fit", "validate", "test"):
            assert ours[stage] == pytest.approx(plain[stage]), stage
        assert flat(ours["resumed"]) == flat(ours["seen"])[4:]
    check_sharded_once([{"fit": rank["ours"]["seen"]} for rank in ranks], ["fit"])
    for predicted in zip(*(rank["predicted"] for rank in ranks), strict=True):
        assert sorted(flat(predicted)) == [*range(37)]


def test_the_guide(tmp_path, home):
    run_guide("lightning.md", tmp_path, CROUPIER_HOME=str(home))
