"""The Trainer of transformers, stock and Croupier's."""

import numpy as np
import pytest

import croupier

from ..guides import run_guide
from ..helpers import ROOT, flat, keys
from .ranks import launch, together


def order(epoch, name="d", seed=42):
    """An epoch's keys. The seed is the Trainer's default."""
    loader = croupier.Loader(name, 1000, seed=seed)
    loader.set_epoch(epoch)
    return flat(keys(loader))


def test_two_processes_train_on_every_sample_or_are_refused(fill, tmp_path):
    fill(200)
    ranks = launch(2, "with_trainer.py", tmp_path, "halves")
    assert together(rank["seen"] for rank in ranks) == order(0) + order(1)
    for rank in ranks:
        assert len(rank["errors"]) == 6
        assert [
            name for name, text in rank["errors"].items() if "croupier.hf" not in str(text)
        ] == []


@pytest.mark.slow
def test_the_stock_trainer_with_a_loader_of_ones_own_is_right_or_refuses(fill, tmp_path):
    fill(200)
    fill(37, "odd")
    ranks = launch(2, "with_trainer.py", tmp_path, "stock")
    for name in ranks[0]["seen"]:
        seen = together(rank["seen"][name] for rank in ranks)
        assert sorted(seen[:200]) == sorted(seen[200:]) == [*range(200)], name
        assert seen[:200] != seen[200:], name
    errors = ranks[0]["errors"]
    assert "croupier.hf.Trainer" in errors["resume"] and "croupier.hf.Trainer" in errors["predict"]
    assert "ignore_data_skip" in errors["foreign checkpoint"]


@pytest.mark.slow
def test_evaluation_and_prediction_see_each_sample_once(fill, tmp_path):
    fill(200)
    fill(37, "odd")
    [alone] = launch(1, "with_trainer.py", tmp_path, "evaluate")
    plain = alone["stock"]
    key = np.arange(37)
    assert plain["loss"] == pytest.approx(np.mean((key / 400 - key % 10) ** 2))
    ranks = launch(2, "with_trainer.py", tmp_path, "evaluate")
    for found in (alone, *ranks):
        for batch in ("1", "4", "16", "64"):
            assert found[batch] == plain | {"loss": pytest.approx(plain["loss"])}, batch
        assert (found["several"]["eval_one_rows"], found["several"]["eval_two_rows"]) == (37, 200)
        assert found["named"]["eval_loss"] == pytest.approx(plain["loss"])

    # The last step has one sample, and has the gradient that one process would give it.
    weight = 0.5
    steps = [part for epoch in (0, 1) for part in np.split(np.array(order(epoch, "odd")), [36])]
    for step, key in enumerate(steps):
        gradient = np.mean(2 * (weight * key / 200 - key % 10) * key / 200)
        weight -= 0.1 * (1 - step / 4) * gradient
    assert ranks[0]["odd"]["weight"] == pytest.approx(weight)


@pytest.mark.slow
def test_a_checkpoint_resumes_by_a_seek_on_another_number_of_processes(fill, tmp_path):
    fill(200)
    whole, _ = launch(2, "with_trainer.py", tmp_path, "first")
    expected = order(0) + order(1)
    for ranks in (1, 2):
        found = launch(ranks, "with_trainer.py", tmp_path, "resume")
        for step, resumed in found[0]["same"].items():
            assert (
                together(rank["same"][step]["seen"] for rank in found) == expected[20 * int(step) :]
            )
            assert (resumed["steps"], resumed["weight"]) == (20, pytest.approx(whole["weight"]))
        assert together(rank["other"]["seen"] for rank in found) == expected[60:]
        limited = together(rank["limited"]["seen"] for rank in found)
        assert found[0]["limited"]["steps"] == 80
        assert limited == (expected + order(2))[60:][: len(limited)]


@pytest.mark.slow
def test_a_checkpoint_of_version_1_goes_on_in_the_same_order(fill, tmp_path):
    fill(20)
    [seen] = launch(1, "with_trainer.py", tmp_path, "released", ROOT / "tests/fixtures/trainer1")
    assert flat(seen) == order(0, seed=3)[8:]


@pytest.mark.slow
def test_the_guide(tmp_path, home):
    run_guide("hugging-face.md", tmp_path, CROUPIER_HOME=str(home))
