import itertools

import numpy as np
import pytest
from torch.utils.data import DataLoader, DistributedSampler
from torchdata.stateful_dataloader import StatefulDataLoader

import croupier
from croupier.torch import BatchSampler, Sampler

from .helpers import flat, keys, run, script, stored


def lists(batches):
    return [batch.tolist() for batch in batches]


def test_without_shuffle_the_indices_are_distributed_samplers(client):
    for count in [0, 1, 2, 3, 7, 8, 12, 13, 100]:
        sources = [range(count)]
        if count:
            client.append(f"n{count}", range(count))
            sources.append(f"n{count}")
        for ranks, drop_last, source in itertools.product([1, 2, 3, 4, 8], [False, True], sources):
            for rank in range(ranks):
                ours = Sampler(source, ranks, rank, False, 0, drop_last)
                theirs = DistributedSampler(range(count), ranks, rank, False, 0, drop_last)
                assert (list(ours), len(ours)) == (list(theirs), len(theirs))
                for name in ("num_samples", "total_size", "num_replicas", "rank", "epoch", "seed"):
                    assert getattr(ours, name) == getattr(theirs, name)


def test_the_order_and_states_in_process_are_a_range_datasets(client):
    count = 200_003
    client.append("d", range(count))
    options = {"num_replicas": 3, "rank": 2, "seed": 4, "window": 2}
    for make in (lambda s: Sampler(s, **options), lambda s: BatchSampler(s, 999, **options)):
        local, remote = make(range(count)), make("d")
        for sampler in (local, remote):
            sampler.set_epoch(5)
        order = list(local)
        assert order == list(remote) and len(order) == len(local)
        assert local.state_dict(10) == remote.state_dict(10)
        remote.load_state_dict(local.state_dict(10))
        assert list(remote) == order[10:]


@pytest.mark.parametrize("tail", ["pad", "drop", "exact", "whole"])
def test_batch_sampler_gives_the_loaders_keys(fill, tail):
    fill(26, first=1000)
    expected = keys(croupier.Loader("d", 2, rank=2, world_size=3, tail=tail))
    assert list(BatchSampler("d", 2, 3, 2, tail=tail)) == expected
    assert list(BatchSampler(range(10), 4, shuffle=False, drop_last=True))[-1] == [4, 5, 6, 7]


def test_an_epoch_repeats_until_it_is_set():
    ranks = [Sampler(range(100), 4, rank) for rank in range(4)]
    first = flat(ranks)
    assert sorted(first) == [*range(100)] != first == flat(ranks)
    for sampler in ranks:
        sampler.set_epoch(np.int64(1))
    assert sorted(flat(ranks)) == [*range(100)] and flat(ranks) != first


def plain(kind, loader=DataLoader, batch_size=4, ranks=1, rank=0, **options):
    data = range(22)
    if kind is Sampler:
        sampler = Sampler(data, ranks, rank)
        return sampler, loader(data, batch_size, sampler=sampler, **options)
    sampler = BatchSampler(data, batch_size, ranks, rank)
    return sampler, loader(data, batch_sampler=sampler, **options)


@pytest.mark.parametrize("kind", [Sampler, BatchSampler])
@pytest.mark.parametrize("workers", [0, 2])
def test_resumes_at_every_step_though_the_data_loader_reads_ahead(kind, workers):
    sampler, loader = plain(kind, num_workers=workers)
    sampler.set_epoch(3)
    states, expected = [], []
    for taken, batch in enumerate(loader, 1):
        expected.append(batch.tolist())
        states.append(stored(sampler.state_dict(consumed_batches=taken)))
    for taken, state in enumerate(states, 1):
        sampler, loader = plain(kind, num_workers=workers)
        sampler.load_state_dict(state)
        sampler.set_epoch(3)
        assert lists(loader) == expected[taken:]
        assert sampler.state_dict(len(expected) - taken) == states[-1]
        assert lists(loader) == expected


@pytest.mark.parametrize("kind", [Sampler, BatchSampler])
def test_resumes_on_other_ranks_with_the_same_global_batches(kind):
    sampler, loader = plain(kind, batch_size=6)
    expected = [set(batch) for batch in lists(loader)]
    ranks = [plain(kind, batch_size=2, ranks=3, rank=rank) for rank in range(3)]
    for each, _ in ranks:
        each.load_state_dict(sampler.state_dict(consumed_batches=1))
    steps = [set(flat(step)) for step in zip(*(lists(loader) for _, loader in ranks), strict=True)]
    assert steps[:-1] == expected[1:-1] and steps[-1] > expected[-1]


@pytest.mark.parametrize("kind", [Sampler, BatchSampler])
@pytest.mark.parametrize("workers", [0, 2])
def test_stateful_data_loader(kind, workers):
    sampler, loader = plain(kind, StatefulDataLoader, num_workers=workers)
    states, expected = [], []
    for epoch in range(2):
        sampler.set_epoch(epoch)
        for batch in loader:
            expected.append(batch.tolist())
            states.append((epoch, len(expected), loader.state_dict()))
        states.append((epoch + 1, len(expected), loader.state_dict()))
    for first, taken, state in states[:9]:
        sampler, loader = plain(kind, StatefulDataLoader, num_workers=workers)
        loader.load_state_dict(state)
        rest = []
        for epoch in range(first, 2):
            sampler.set_epoch(epoch)
            rest += lists(loader)
        assert rest == expected[taken:]


@pytest.mark.parametrize("persistent", [False, True])
def test_a_stateful_epoch_that_ends_short_is_not_repeated(persistent):
    options = {"num_workers": 2, "drop_last": True, "persistent_workers": persistent}
    sampler, loader = plain(Sampler, StatefulDataLoader, **options)
    first, state = lists(loader), loader.state_dict()
    sampler.set_epoch(1)
    second = lists(loader)
    sampler, loader = plain(Sampler, StatefulDataLoader, **options)
    loader.load_state_dict(state)
    sampler.set_epoch(1)
    assert lists(loader) == second != first


def test_a_subclass_learns_the_batch_size_too():
    class Mine(Sampler):
        def __iter__(self):
            return super().__iter__()

    sampler = Mine(range(22))
    next(iter(DataLoader(range(22), 4, sampler=sampler)))
    assert sampler.state_dict(2) == Sampler(range(22)).state_dict(8)


def test_refusals(fill):
    fill(10)
    sampler = Sampler(range(10))
    with pytest.raises(ValueError, match="11 samples, but the dataset has 10"):
        sampler.load_state_dict(Sampler(range(11)).state_dict())
    with pytest.raises(ValueError, match="another source"):
        sampler.load_state_dict(Sampler("d").state_dict())
    with pytest.raises(ValueError, match="current pass.* from 0 to 3"):
        sampler.state_dict(4, batch_size=4)
    with pytest.raises(ValueError, match="rank 2"):
        Sampler(range(10), 2, 2)
    with pytest.raises(TypeError, match="dataset itself"):
        BatchSampler(sampler, 2)
    with pytest.raises(TypeError, match="length"):
        Sampler(iter([]))


def test_memory_does_not_grow_with_the_dataset():
    code = """
        import itertools, resource
        from croupier.torch import Sampler
        def peak(count):
            assert len(set(itertools.islice(Sampler(range(count), 8, 3), 100_000))) == 100_000
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(-peak(10**6) + peak(180_000_000))
    """
    assert int(run(script(code))) < 10_000  # KiB
