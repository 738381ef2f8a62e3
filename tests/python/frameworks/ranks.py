"""Running a job on several ranks, and reading what they have seen."""

import json
import sys

from ..helpers import JOBS, flat, run, torchrun


def results(folder, ranks=2):
    return [json.loads((folder / f"rank-{rank}").read_text()) for rank in range(ranks)]


def launch(ranks, job, folder, *args):
    """Runs a file of jobs/, and returns what each rank has written."""
    alone = [sys.executable, JOBS / job, folder, *map(str, args)]
    run(torchrun(ranks, JOBS / job, folder, *args) if ranks > 1 else alone)
    return results(folder, ranks)


def together(ranks):
    """The keys of all ranks in the order that they were dealt."""
    return flat(flat(zip(*ranks, strict=True)))


def check_sharded_once(ranks, setups):
    """Each set-up has two different epochs of 6 steps a rank, with every sample once."""
    assert list(ranks[0]) == setups
    for setup in setups:
        epochs = list(zip(ranks[0][setup], ranks[1][setup], strict=True))
        assert len(epochs) == 2 and epochs[0] != epochs[1], setup
        for first, second in epochs:
            assert len(first) == len(second) == 6, setup
            assert sorted(flat(first + second)) == [*range(48)], setup
