"""Functions of one sample, and the threads and processes that run transforms."""

import io
import itertools
import os
import pickle
import random
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, default_collate

import croupier
from conftest import wait_until
from croupier import Loader
from croupier.torch import Dataset

from .helpers import run, script, started

PLACES = {
    "default": {},
    "caller": {"transform_threads": 0},
    "threads": {"transform_threads": 3},
    "processes": {"transform_processes": 3},
}
in_each_place = pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
pytestmark = pytest.mark.filterwarnings("ignore:the transform shares the global generators")


def draw(sample):
    return {"drawn": np.array([random.random(), np.random.rand(), torch.rand(()).item()])}


def by_key(batches, field="drawn"):
    return {
        key: row
        for batch in batches
        for key, row, real in zip(
            batch.keys.tolist(), batch[field].tolist(), batch.mask, strict=True
        )
        if real
    }


def states():
    return random.getstate(), np.random.get_state()[1:3][0].tolist(), torch.get_rng_state().tolist()


@in_each_place
def test_the_global_generators_follow_the_sample_at_any_topology_and_after_a_resume(fill, place):
    fill(23)
    expected = by_key(Loader("d", 23, sample_transform=draw, transform_threads=0))
    assert len({value for row in expected.values() for value in row}) == 3 * 23
    before = states()
    ranks = [Loader("d", 2, rank=r, world_size=3, sample_transform=draw, **place) for r in range(3)]
    assert by_key(itertools.chain(*ranks)) == expected
    assert states() == before

    loader = Loader("d", 5, sample_transform=draw, **place)
    first = next(iter(loader))
    loader.load_state_dict(first.cursor)
    assert by_key([first, *loader]) == expected
    assert by_key(loader) != expected


def test_threads_notice_a_draw_that_comes_late(fill):
    fill(40)

    def late(sample):
        return {"drawn": random.random() if sample.key > 30 else 0.0}

    options = {"shuffle": False, "sample_transform": late}
    expected = by_key(Loader("d", 2, transform_threads=0, **options))
    with pytest.warns(UserWarning, match="set transform_processes"):
        assert by_key(Loader("d", 2, transform_threads=2, **options)) == expected


def with_torch(seed):
    torch.manual_seed(seed)
    time.sleep(0.001)
    return torch.rand(()).item()


def with_forked_torch(seed):
    with torch.random.fork_rng():
        return with_torch(seed)


def with_numpy(seed):
    np.random.seed(seed % 2**32)
    time.sleep(0.001)
    return np.random.rand()


def with_random(seed):
    random.seed(seed)
    time.sleep(0.001)
    return random.random()


@pytest.mark.parametrize("draws", [with_torch, with_forked_torch, with_numpy, with_random])
def test_a_batch_transform_that_seeds_a_global_generator_gives_the_same_on_threads(fill, draws):
    fill(24)

    def transform(batch):
        return [draws(seed) for seed in batch.seeds.tolist()]

    expected = list(Loader("d", 4, transform=transform, transform_threads=0))
    before = states()
    with pytest.warns(UserWarning, match="set transform_processes"):
        assert list(Loader("d", 4, transform=transform)) == expected
    assert states() == before


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["transform", "sample_transform"])
def test_generators_of_its_own_keep_a_transform_on_its_threads(fill, kind):
    fill(24)
    np.random.seed(0)

    def own(_):
        random.Random(1).random(), torch.Generator().manual_seed(1), np.random.RandomState(1)
        return {"pid": os.getpid()}

    batches = Loader("d", 4, transform_threads=2, **{kind: own})
    assert {pid for batch in batches for pid in np.ravel(batch["pid"])} == {os.getpid()}


def test_torch_is_seeded_where_the_function_is_the_first_to_import_it(fill):
    fill(2)
    code = """
    import croupier

    def draw(sample):
        import torch
        return torch.rand(()).item()

    loader = croupier.Loader("d", 2, sample_transform=draw, transform_threads=0)
    [first] = loader
    loader.set_epoch(0)
    print(first.tolist() == next(iter(loader)).tolist())
    """
    assert run(script(code)) == "True\n"


@in_each_place
def test_a_sample_has_its_fields_and_columns_and_results_are_stacked(client, place):
    texts, tokens = ["a", None, "c"], [[1], [2, 3], []]
    client.append("d", {"text": texts, "tokens": tokens}, keys=[5, 6, 7], labels=[1, 0, 1])

    def transform(sample):
        return {
            "text": sample["text"],
            "count": len(sample["tokens"]),
            "pair": (sample.key, sample.label),
            "seed": sample.seed,
            "large": np.full((40, 40), sample.key, np.float32).T,
            "tensor": torch.full((2, 3), sample.key, dtype=torch.bfloat16).T,
        }

    [batch] = Loader("d", 3, shuffle=False, sample_transform=transform, **place)
    assert (batch["text"], batch["count"].tolist()) == (texts, [1, 2, 0])
    assert [column.tolist() for column in batch["pair"]] == [[5, 6, 7], [1, 0, 1]]
    assert batch["seed"].tolist() == batch.seeds.tolist()
    rows = batch.keys[:, None, None]
    assert batch["large"].dtype == np.float32
    assert np.array_equal(batch["large"], rows * np.ones((40, 40)))
    assert batch["tensor"].equal((torch.tensor(rows) * torch.ones(3, 2)).bfloat16())
    assert batch.torch()["large"].add_(1)[0, 0, 0] == 6


@in_each_place
def test_a_collate_function_decides_what_is_yielded_and_a_transform_follows_it(fill, place):
    fill(4)
    options = {"shuffle": False, **place}
    pairs = Loader(
        "d", 4, sample_transform=lambda s: (s["x"], s.label), collate=default_collate, **options
    )
    [(x, labels)] = pairs
    assert (x[:, 0].tolist(), labels.tolist()) == ([0, 3, 6, 9], [0, 1, 2, 3])

    pairs = Loader("d", 4, sample_transform=lambda s: (torch.ones(2), s.label), **options)
    assert [[type(column) for column in pair] for pair in pairs] == [[torch.Tensor] * 2]

    def total(samples):
        return {"total": sum(sample["x"] for sample in samples)}

    [result] = Loader("d", 4, collate=total, transform=lambda b: (b.step, b["total"]), **options)
    assert (result[0], result[1].tolist()) == (0, [18, -6])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_transform": lambda s: {"y": np.zeros(s.key)}}, "'y' cannot be stacked.*collate"),
        ({"sample_transform": lambda s: {str(s.key): 1}}, "differ in their names"),
        ({"sample_transform": lambda s: None}, "returned None for the key"),
        ({"sample_transform": lambda s: (1, 2), "on_error": "mask"}, "into a dict"),
        ({"transform": print, "on_error": "mask"}, "only a sample_transform"),
        ({"sample_transform": dict, "on_error": "skip"}, "neither raise nor mask"),
    ],
)
def test_what_cannot_make_a_batch_is_refused(fill, options, message):
    fill(4)
    with pytest.raises(croupier.InvalidArgumentError, match=message):
        list(Loader("d", 4, transform_threads=0, **options))


def decode(sample):
    return {"image": np.asarray(Image.open(io.BytesIO(sample["jpeg"])))}


@pytest.fixture
def photos(client):
    """Nine JPEGs, each of one shade, of which those with the keys 0 and 5 are corrupt."""
    files = []
    for key in range(9):
        Image.new("L", (8, 8), 20 * key).save(file := io.BytesIO(), "JPEG")
        files.append(file.getvalue()[:30] if key in (0, 5) else file.getvalue())
    client.append("photos", {"jpeg": files})


@in_each_place
def test_an_exception_names_the_key_and_the_step(photos, place):
    loader = Loader("photos", 2, shuffle=False, sample_transform=decode, **place)
    loader.skip(1)
    batches = iter(loader)
    next(batches)
    for _ in range(2):
        with pytest.raises(croupier.TransformError, match="key 5 in step 2 of epoch 0") as caught:
            next(batches)
    assert (caught.value.key, caught.value.step) == (5, 2)
    assert caught.value.__cause__ is not None


def test_an_exception_in_a_batch_transform_keeps_its_type_and_names_the_step(fill):
    fill(4)
    with pytest.raises(ZeroDivisionError, match="step 0 of epoch 0.*keys here are 0, 1"):
        list(Loader("d", 2, shuffle=False, transform=lambda _: 1 / 0))


@in_each_place
@pytest.mark.parametrize("tail", ["pad", "exact"])
def test_a_sample_that_fails_is_masked_and_counted_and_the_ranks_stay_in_step(photos, place, tail):
    options = {"sample_transform": decode, "on_error": "mask", "tail": tail, **place}
    ranks = [Loader("photos", 1, shuffle=False, rank=r, world_size=2, **options) for r in (0, 1)]
    with pytest.warns(UserWarning, match="failed for the key [05].*masked so far: 1"):
        first, second = map(list, ranks)
    assert len(first) == len(second) == 5
    batches = [batch.torch() for batch in first + second]
    assert {batch["image"].shape[1:] for batch in batches} == {(8, 8)}
    assert [len(batch["image"]) for batch in batches] == [len(batch) for batch in batches]
    shades = {key: rows[0][0] for key, rows in by_key(batches, "image").items()}
    assert shades == {key: 20 * key for key in range(9) if key not in (0, 5)}
    assert [(rank.stats().failed, rank.stats().failed_keys) for rank in ranks] == [
        (1, (0,)),
        (1, (5,)),
    ]
    assert first[0].failed.tolist() == [True]


def test_a_function_that_always_fails_masks_nothing(fill):
    fill(4)
    loader = Loader("d", 2, sample_transform=lambda s: s["y"], on_error="mask", transform_threads=0)
    with pytest.raises(croupier.TransformError, match="no field 'y'"):
        list(loader)


def test_a_dataset_runs_the_function_in_its_workers(fill):
    fill(23)
    batches = DataLoader(Dataset("d", 4, sample_transform=draw), batch_size=None, num_workers=2)
    assert by_key(batches) == by_key(Loader("d", 23, sample_transform=draw, transform_threads=0))


def test_micro_batches_count_their_whole_step_after_a_process(client):
    client.append("d", {"input_ids": [[1, 2, 3]] * 4})
    loader = Loader("d", 1, global_batch=4, transform=lambda b: b, transform_processes=1)
    assert [batch.count_loss_tokens() for batch in loader] == [8] * 4


def test_nulls_follow_what_the_function_has_made_of_a_field(client):
    client.append("d", {"filled": [None, "a"], "emptied": ["b", None]})

    def swap(sample):
        return {"filled": sample["filled"] or "", "emptied": None}

    [batch] = Loader("d", 2, sample_transform=swap, transform_threads=0)
    assert {name: nulls.tolist() for name, nulls in batch.nulls.items()} == {
        "filled": [False, False],
        "emptied": [True, True],
    }


def test_a_step_with_samples_that_may_yet_fail_has_no_count_of_targets(client):
    client.append("d", {"input_ids": np.ones((4, 3), np.int64)})
    loader = Loader("d", 1, global_batch=4, sample_transform=dict, on_error="mask")
    with pytest.raises(croupier.FailedPreconditionError, match="leave out on_error"):
        next(iter(loader)).count_loss_tokens()


def large(sample):
    return {"large": np.full(2000, sample.key)}


def test_batches_from_processes_never_change_and_hold_few_descriptors(fill):
    fill(200)
    loader = Loader("d", 1, sample_transform=large, transform_processes=2)
    before = len(os.listdir("/proc/self/fd"))
    kept = [batch for batch in loader if batch.step % 2]
    assert all((batch["large"] == batch.keys).all() for batch in kept)
    assert len(os.listdir("/proc/self/fd")) < before + 70


def test_each_pass_sees_the_function_as_it_is_then(fill):
    fill(2)
    size = 1
    loader = Loader("d", 2, sample_transform=lambda _: size, transform_processes=1)
    [first] = loader
    size = 2
    assert [first.tolist(), next(iter(loader)).tolist()] == [[1, 1], [2, 2]]


def test_a_process_that_dies_is_an_error_and_loses_no_batch(fill, tmp_path):
    fill(8)
    (tmp_path / "armed").touch()

    def crash(sample):
        if sample.key == 5 and (tmp_path / "armed").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return sample.key

    batches, seen = iter(Loader("d", 1, shuffle=False, sample_transform=crash)), []
    with pytest.raises(croupier.TransformError, match="process died"):
        for batch in batches:
            seen += batch.tolist()
    (tmp_path / "armed").unlink()
    assert seen + [batch.item() for batch in batches] == [*range(8)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_processes_end_with_a_job_that_is_killed(fill, tmp_path, method):
    fill(40)
    (tmp_path / "job.py").write_text(f"""
import multiprocessing, os, sys
import croupier

def pid(sample):
    return os.getpid()

if __name__ == "__main__":
    multiprocessing.set_start_method({method!r})
    batches = iter(croupier.Loader("d", 1, sample_transform=pid, transform_processes=2))
    print(next(batches).item(), flush=True)
    sys.stdin.read()
""")
    with started([script("")[0], tmp_path / "job.py"]) as job:
        worker = Path(f"/proc/{int(job.stdout.readline())}/cmdline")
        assert worker.read_bytes()
        job.kill()

        def has_ended():
            try:
                return not worker.read_bytes()
            except (FileNotFoundError, ProcessLookupError):
                return True

        wait_until(has_ended)


def test_a_loader_with_a_transform_pickles(fill):
    fill(6)
    loader = Loader("d", 2, sample_transform=draw, transform_threads=0)
    assert by_key(pickle.loads(pickle.dumps(loader))) == by_key(loader)
