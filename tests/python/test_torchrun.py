import json
import re
import shutil

import pytest
import torch

from .helpers import JOBS, ROOT, run, torchrun


def trained(folder):
    """The samples of each global step, and the model's weights."""
    lines = [line for log in folder.glob("log-*") for line in log.read_text().splitlines()]
    steps = {}
    for step, _, keys in sorted(map(json.loads, lines)):
        steps.setdefault(step, []).extend(keys)
    return steps, torch.load(folder / "checkpoint")[0]


def test_a_killed_job_resumes_on_one_and_on_three_ranks(fill, tmp_path):
    fill(103, partition_samples=10)
    for name in ("whole", "killed"):
        (tmp_path / name).mkdir()
    run(torchrun(2, JOBS / "ddp.py", tmp_path / "whole", -1))
    steps, weights = trained(tmp_path / "whole")
    assert sorted(key for keys in steps.values() for key in keys) == sorted([*range(103)] * 2)
    assert "SIGKILL" in run(torchrun(2, JOBS / "ddp.py", tmp_path / "killed", 4), succeeds=False)
    assert len(trained(tmp_path / "killed")[0]) == 4
    for ranks in (1, 3):
        folder = shutil.copytree(tmp_path / "killed", tmp_path / str(ranks))
        run(torchrun(ranks, JOBS / "ddp.py", folder, -1))
        assert trained(folder)[0] == steps
        torch.testing.assert_close(trained(folder)[1], weights, rtol=1e-12, atol=0)


def test_ranks_agree_on_a_growing_dataset_and_a_lone_loader_does_not_hang(client, tmp_path):
    client.append("d", range(20))
    run(torchrun(2, JOBS / "growth.py", tmp_path))
    first, second = (json.loads((tmp_path / f"rank-{rank}").read_text()) for rank in (0, 1))
    assert [len(keys) for keys in first["alone"]] == [20, 40]
    for name, length in {
        "early": 20,
        "loader": 40,
        "again": 60,
        "sampler": 80,
        "dataset": 100,
    }.items():
        assert sorted(first[name] + second[name]) == [*range(length)]


@pytest.mark.slow
def test_the_example_learns_and_resumes(fashion, tmp_path):
    outputs = [
        run(torchrun(ranks, ROOT / "examples/train_ddp.py", "--epochs", epochs), cwd=tmp_path)
        for ranks, epochs in [(2, 1), (3, 2)]
    ]
    scores = [re.fullmatch(rf"epoch {n}: accuracy (.*)\n", outputs[n]) for n in (0, 1)]
    assert all(score and float(score[1]) > 0.78 for score in scores), outputs
