"""croupier.torch.Dataset behind DataLoader. N samples, R ranks, W workers, B samples a batch."""

import os
import pickle
import traceback
import warnings

import pytest
import torch
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import croupier
from conftest import wait_until
from croupier.torch import Dataset

from .helpers import flat, keys, stored

pytestmark = pytest.mark.usefixtures("each_transport")


def load(dataset, workers, loader=DataLoader, **options):
    return loader(dataset, batch_size=None, num_workers=workers, **options)


def release(caught):
    """Left to the garbage collector, a failed DataLoader takes 5 s to end each worker."""
    traceback.clear_frames(caught.tb)


def epochs(batch_size, count=2, **options):
    loader = croupier.Loader("d", batch_size, **options)
    return [keys(loader) for _ in range(count)]


def test_sharding_is_by_rank_and_then_by_worker(fill):
    fill(400, partition_samples=100)
    ranks = [list(load(Dataset("d", 10, rank=r, world_size=2, transform=sign), 8)) for r in (0, 1)]
    assert sorted(flat(keys(flat(ranks)))) == [*range(400)]
    for batches in ranks:
        assert [batch["worker"] for batch in batches] == [step % 8 for step in range(20)]


def sign(batch):
    batch["worker"] = torch.utils.data.get_worker_info().id
    return batch


@pytest.mark.parametrize("count, size, sizes", [(8, 2, [2] * 4), (10, 4, [4, 4, 2])])
def test_the_order_and_length_are_the_same_for_every_w(fill, count, size, sizes):
    fill(count)
    dataset = Dataset("d", size)
    for workers in (0, 1, 2, 5):
        loader = load(dataset, workers)
        batches = list(loader)
        assert keys(batches) == epochs(size)[0] and isinstance(batches[0].keys, torch.Tensor)
        assert ([len(batch) for batch in batches], len(loader)) == (sizes, len(sizes))


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_persistent_workers_see_new_epochs_and_states_after_len(fill, method):
    fill(100)
    expected = epochs(10, rank=1, world_size=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RANK", "1")
        patch.setenv("WORLD_SIZE", "2")
        # A fork server keeps the variables of the test that started it.
        given = {name: os.environ[f"CROUPIER_{name.upper()}"] for name in ("server", "transport")}
        dataset = Dataset("d", 10, **given)
        assert len(dataset) == 5
        fill(50, first=100)
        loader = load(dataset, 2, persistent_workers=True, multiprocessing_context=method)
        for epoch in (0, 1, 1):
            dataset.set_epoch(epoch)
            assert keys(loader) == expected[epoch] != expected[1 - epoch]
        state = dataset.state_dict(consumed_batches=3)
        dataset.set_epoch(0)
        dataset.load_state_dict(state)
        assert [keys(loader), keys(loader)] == [expected[1][3:], expected[1]]


def test_forked_workers_after_the_parent_has_used_grpc(client, fill):
    fill(100)
    dataset = Dataset("d", 5)
    for _ in range(5):
        assert len(dataset) == 20 and client.list()
        assert len(keys(load(dataset, 4, multiprocessing_context="fork", timeout=60))) == 20


def test_large_tensors_cross_from_workers(client):
    images = torch.randint(0, 255, (70, 150_528), dtype=torch.uint8)
    client.append("d", {"image": images})
    batches = list(load(Dataset("d", 32), 2))
    assert len(batches) == 3 and all(batch.image.equal(images[batch.keys]) for batch in batches)


@pytest.mark.parametrize("before, after", [(2, 3), (3, 0), (0, 2)])
def test_resumes_at_every_step_with_another_w(fill, before, after):
    fill(26)
    first, second = epochs(4)
    dataset = Dataset("d", 4)
    states = [dataset.state_dict(consumed_batches=0)]
    states += [
        stored(dataset.state_dict(taken)) for taken, _ in enumerate(load(dataset, before), 1)
    ]
    for taken, state in enumerate(states):
        resumed = Dataset("d", 4)
        resumed.load_state_dict(state)
        resumed.set_epoch(0)
        # The workers of the abandoned pass must not read ahead to its last batch, which ends it.
        loader = load(resumed, after, prefetch_factor=1 if after and taken == 1 else None)
        if taken == 1:
            next(iter(loader))
        assert keys(loader) == first[taken:]
        assert resumed.state_dict(consumed_batches=7 - taken) == states[-1]
        if taken == 3:
            assert keys(loader) == first and resumed.state_dict(2) == states[2]
    resumed.load_state_dict(states[-1])
    assert keys(loader) == second


def test_a_pass_that_starts_over_after_workers_have_read_to_the_end_warns(fill, capfd):
    fill(26)
    dataset = Dataset("d", 4)
    dataset.load_state_dict(dataset.state_dict(consumed_batches=1))
    batches = iter(load(dataset, 3))
    next(batches)
    wait_until(lambda: dataset._board._cells.spent)
    del batches

    def show_warnings(_):
        warnings.showwarning = lambda message, *_: os.write(2, str(message).encode())

    assert len(list(load(dataset, 3, worker_init_fn=show_warnings))) == 7
    assert capfd.readouterr().err.count("load the state again") == 1


def test_a_state_that_would_count_read_ahead_is_refused(fill):
    fill(100)
    dataset = Dataset("d", 4)
    batch = next(iter(load(dataset, 0)))
    assert dataset.state_dict()["cursor"] == batch.cursor
    next(iter(load(dataset, 2)))
    with pytest.raises(croupier.FailedPreconditionError, match="consumed_batches"):
        dataset.state_dict()


@pytest.mark.parametrize("workers, persistent", [(0, False), (3, False), (2, True)])
def test_stateful_data_loader_resumes_at_every_step_and_again(fill, workers, persistent):
    fill(26)
    expected = flat(epochs(4))

    def train(first=0, state=None):
        dataset = Dataset("d", 4)
        loader = load(dataset, workers, StatefulDataLoader, persistent_workers=persistent)
        loader.load_state_dict(state or {})
        batches, states = [], []
        for epoch in range(first, 2):
            dataset.set_epoch(epoch)
            for batch in loader:
                batches += keys([batch])
                states.append((len(batches), epoch, loader.state_dict()))
            states.append((len(batches), epoch + 1, loader.state_dict()))
        return batches, states

    batches, states = train()
    assert batches == expected
    for taken, epoch, state in states[:10]:
        batches, later = train(epoch, state)
        assert batches == expected[taken:]
        if taken in (2, 4):
            more, epoch, state = later[0]
            assert train(epoch, state)[0] == expected[taken + more :]


@pytest.mark.parametrize("workers, persistent", [(0, False), (2, False), (2, True)])
def test_a_stateful_resume_keeps_the_saved_length_and_seed(fill, workers, persistent):
    fill(20)
    first, second = epochs(4, seed=5)
    options = {"loader": StatefulDataLoader, "persistent_workers": persistent}
    loader = load(Dataset("d", 4, seed=5), workers, **options)
    next(iter(loader))
    fill(10, first=20)
    resumed = load(dataset := Dataset("d", 4), workers, **options)
    resumed.load_state_dict(loader.state_dict())
    assert keys(resumed) == first[1:]
    dataset.set_epoch(1)
    assert keys(resumed) == second


def test_a_run_takes_its_length_and_seed_from_a_loaded_state(fill):
    fill(20)
    [expected], state = epochs(4, 1, seed=5), Dataset("d", 4, seed=5).state_dict()
    fill(10, first=20)
    dataset = Dataset("d", 4, run="r")
    dataset.load_state_dict(state)
    assert keys(load(dataset, 2)) == expected


def test_a_workers_state_is_refused_at_another_global_batch(fill):
    fill(26)
    loader = load(Dataset("d", 4), 2, StatefulDataLoader)
    next(iter(loader))
    other = load(Dataset("d", 5), 2, StatefulDataLoader)
    other.load_state_dict(loader.state_dict())
    with pytest.raises(croupier.FailedPreconditionError, match="consumed_batches") as caught:
        list(other)
    release(caught)


def test_workers_follow_a_run_together(fill):
    fill(10)
    dataset = Dataset("d", 3, run="r", follow=True)
    loader = load(dataset, 3, persistent_workers=True)
    for epoch in range(3):
        dataset.set_epoch(epoch)
        batches = list(loader)
        assert sorted(flat(keys(batches))) == [*range(10 * epoch + 10)]
        assert batches[0].global_step == [0, 4, 11][epoch]
        fill(10, first=10 * epoch + 10)


def test_a_pickle_is_small_and_holds_no_tensor(fill):
    fill(1000)
    dataset = Dataset("d", 100)
    expected = keys(load(dataset, 2))
    pickled = pickle.dumps(dataset)
    assert len(pickled) < 1000 and b"rebuild" not in pickled
    assert keys(load(pickle.loads(pickled), 2)) == expected


def test_a_workers_error_keeps_its_type(client, fill):
    fill(10)
    dataset = Dataset("d", 2)
    client.delete("d")
    with pytest.raises(croupier.NotFoundError, match='"d"') as caught:
        list(load(dataset, 2))
    release(caught)
