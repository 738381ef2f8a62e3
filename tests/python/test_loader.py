"""Orders, epochs and states. N samples, R ranks, B samples a batch."""

import itertools
import pickle
import random
import threading
import time

import pytest

import croupier
from croupier import Loader

from .helpers import flat, keys, stored

pytestmark = pytest.mark.usefixtures("each_transport")


def steps(ranks, batch_size, state=None, **options):
    """The batches of all ranks, step by step."""
    loaders = [Loader("d", batch_size, rank=r, world_size=ranks, **options) for r in range(ranks)]
    for loader in loaders if state else ():
        loader.load_state_dict(state)
    return list(zip(*loaders, strict=True))


def real(steps):
    return [key for batch in flat(steps) for key in batch.keys[batch.mask].tolist()]


@pytest.mark.parametrize("tail", ["pad", "drop", "exact", "whole"])
def test_batches_are_those_of_the_command_line(server, fill, tail):
    fill(103, partition_samples=7)
    loader = Loader("d", 5, seed=9, tail=tail, rank=2, world_size=3, window=4)
    for epoch in range(2):
        flags = f"--seed 9 --tail {tail} --rank 2 --world-size 3 --window 4 --epoch {epoch}"
        lines = server.stream("d", "--batch-size", 5, *flags.split())
        assert (len(loader), loader.epoch) == (len(lines), epoch)
        batches = list(loader)
        assert keys(batches) == [line["keys"] for line in lines]
        for name in ("epoch", "step", "global_step", "padding", "cursor"):
            assert [getattr(batch, name) for batch in batches] == [line[name] for line in lines]


@pytest.mark.parametrize("tail, count", [("pad", 2), ("exact", 2), ("drop", 1), ("whole", 1)])
def test_no_rank_lacks_the_last_batch(fill, tail, count):
    fill(5)
    assert len(steps(2, 2, tail=tail)) == count


def test_padding_is_marked_and_left_out_of_the_global_count(fill):
    fill(21)
    padded = steps(2, 4)
    assert sum(batch.padding for batch in flat(padded)) == 1
    assert padded[-1][1].mask.tolist() == [True, True, False]
    assert [step[1].global_real_samples for step in padded] == [8, 8, 5]
    assert (
        sorted(real(padded)) == sorted(flat(keys(flat(steps(2, 4, tail="exact"))))) == [*range(21)]
    )


def test_a_dataset_smaller_than_the_world(fill):
    fill(3)
    [step] = steps(7, 2)
    assert (sorted(real([step])), sum(batch.padding for batch in step)) == ([0, 1, 2], 4)
    [step] = steps(7, 2, tail="exact")
    assert [batch["x"].shape for batch in step] == [(1, 2)] * 3 + [(0, 2)] * 4


def test_prefetch_and_threads_do_not_change_the_order(fill):
    fill(300, partition_samples=10)
    expected = keys(Loader("d", 7))
    for prefetch, threads in [(0, 0), (1, 1), (100, 8)]:
        options = {"prefetch": prefetch, "transform": jitter, "transform_threads": threads}
        assert keys(Loader("d", 7, **options)) == expected
        assert flat(keys(Loader("d", 7, shuffle=False, **options))) == [*range(300)]


def jitter(batch):
    time.sleep(random.Random(batch.step).random() / 500)
    return batch


def test_transforms_run_at_once_on_other_threads(fill):
    fill(12)
    meeting = threading.Barrier(3, timeout=30)
    loader = Loader("d", 2, transform=lambda b: (meeting.wait(), b.step)[1], transform_threads=3)
    assert list(loader) == [*range(6)]


@pytest.mark.parametrize("threads", [0, 2])
def test_a_failed_transform_loses_no_batch(fill, threads):
    fill(40)
    faults = [ZeroDivisionError()]

    def transform(batch):
        if batch.step == 3 and faults:
            raise faults.pop()
        return batch.step

    loader = Loader("d", 4, transform=transform, transform_threads=threads)
    batches = iter(loader)
    assert list(itertools.islice(batches, 3)) == [0, 1, 2]
    state = loader.state_dict()
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert (loader.state_dict(), list(batches)) == (state, [*range(3, 10)])


def test_a_pass_that_is_broken_off_starts_over_and_a_whole_one_moves_on(fill):
    fill(20)
    loader = Loader("d", 4)
    [peek] = keys([next(iter(loader))])
    first = keys(itertools.islice(loader, len(loader)))
    second = keys(loader)
    assert first[0] == peek and second != first and loader.epoch == 2
    for _ in range(2):
        loader.set_epoch(1)
        assert keys(loader) == second
    loader.set_epoch(7)
    assert [(batch.epoch, batch.global_step) for batch in loader][0] == (7, 35)


@pytest.mark.parametrize("transform", [None, jitter])
def test_resumes_at_every_step_whatever_was_prefetched(fill, transform):
    fill(23)
    loader = Loader("d", 4, seed=3, prefetch=50, transform=transform)
    states, batches = [loader.state_dict()], []
    for batch in itertools.chain(loader, loader):
        batches.append(batch)
        states.append(stored(loader.state_dict()))
    for taken, state in enumerate(states[:-1]):
        resumed = Loader("d", 4)
        resumed.load_state_dict(state)
        assert (resumed.state_dict(), len(resumed)) == (state, 6)
        rest = flat(resumed for _ in range(resumed.epoch, 2))
        assert keys(rest) == keys(batches[taken:])
        assert [batch.global_step for batch in rest] == [*range(taken, 12)]

        # A loop that saved its own epoch number goes on from there, after the last step too.
        resumed.load_state_dict(state)
        rest = []
        for epoch in range(batches[max(taken - 1, 0)].epoch, 2):
            resumed.set_epoch(epoch)
            rest += resumed
        assert [batch.cursor for batch in rest] == [batch.cursor for batch in batches[taken:]]


def test_a_loaded_position_survives_a_peek_but_not_another_epoch(fill):
    fill(20)
    batches = list(Loader("d", 4))
    loader = Loader("d", 4)
    loader.load_state_dict(batches[1].cursor)
    next(iter(loader))
    assert keys(loader) == keys(batches[2:])
    loader.load_state_dict(batches[-1].cursor)
    loader.set_epoch(0)
    assert list(loader) == []
    loader.load_state_dict(batches[1].cursor)
    loader.set_epoch(1)
    assert [batch.global_step for batch in loader] == [5, 6, 7, 8, 9]


def test_any_topology_resumes_with_the_same_samples_and_seeds(fill):
    rng = random.Random(1)
    fill(157, partition_samples=9)
    whole = flat(steps(1, 157))[0]
    for _ in range(15):
        before = steps(rng.randint(1, 4), rng.randint(1, 9))
        before = before[: rng.randrange(1, len(before))]
        tail = rng.choice(["pad", "exact"])
        after = steps(rng.randint(1, 5), rng.randint(1, 9), before[-1][-1].cursor, tail=tail)
        assert real(before + after) == whole.keys.tolist()
        seeds = flat(batch.seeds[batch.mask].tolist() for batch in flat(before + after))
        assert seeds == whole.seeds.tolist()
        assert after[0][0].global_step == len(before)


def test_golden_state_and_seeds(client):
    client.append("d", range(1000))
    state = {
        "version": 1,
        "cursor": "cr1CAEaENK82E4Q7ol8JST2axB_NZ8g6AcoBzABOIACQAJIA1ABWJ0FjIzYeA",
        "finished": False,
    }
    loader = Loader("d", 3, seed=7)
    loader.set_epoch(2)
    next(iter(loader))
    assert loader.state_dict() == state
    loader.load_state_dict(state)
    batch = next(iter(loader))
    assert (batch.keys.tolist(), batch.seeds.tolist()) == (
        [619, 525, 960],
        [5879717976148700096, 866062457020121963, 7840789778806356275],
    )


def test_seeds_differ_by_seed_epoch_and_position(fill):
    fill(50)
    loaders = [Loader("d", 50, seed=seed, shuffle=False) for seed in (0, 1, -1)]
    seeds = flat(batch.seeds.tolist() for batch in flat(loaders * 2))
    assert len(set(seeds)) == 300 and min(seeds) >= 0


def test_a_wrong_state_is_refused_and_changes_nothing(fill):
    fill(20)
    fill(20, "other", first=1)
    state = Loader("d", 4, seed=5).state_dict()
    damaged = {**state, "cursor": state["cursor"][:-3]}
    for loader, wrong, error, message in [
        (Loader("d", 4, seed=0), state, croupier.FailedPreconditionError, "seed 0, but .* seed 5"),
        (Loader("d", 4, shuffle=False), state, croupier.FailedPreconditionError, "shuffle off"),
        (Loader("other", 4), state, croupier.FailedPreconditionError, "another source"),
        (Loader("d", 4), damaged, croupier.InvalidArgumentError, "damaged"),
        (Loader("d", 4), {"epoch": 1}, croupier.InvalidArgumentError, "state_dict"),
        (Loader("d", 4), {**state, "version": 2}, croupier.UnimplementedError, "version 2"),
    ]:
        before = loader.state_dict()
        with pytest.raises(error, match=message):
            loader.load_state_dict(wrong)
        assert loader.state_dict() == before


def test_the_length_stays_pinned_unless_a_run_follows(fill):
    fill(10)
    alone = Loader("d", 5)
    first, second = (Loader("d", 5, rank=r, world_size=2, run="r", follow=True) for r in (0, 1))
    assert (len(alone), len(first)) == (2, 1)
    fill(10, first=10)
    assert sorted(flat(keys(first) + keys(second))) == [*range(10)]
    assert len(first) == 2
    fill(10, first=20)
    assert sorted(flat(keys(second) + keys(first))) == [*range(20)]
    assert [len(keys(alone)), len(keys(alone)), first.samples] == [2, 2, 30]


def test_a_run_refuses_a_rank_with_another_seed(client, fill):
    fill(12)
    assert len(Loader("d", 1, seed=1, rank=0, world_size=4, run="r")) == 3
    late = Loader("d", 1, seed=2, rank=3, world_size=4, run="r")
    with pytest.raises(croupier.FailedPreconditionError, match="seed 2, but .* seed 1"):
        next(iter(late))
    client.delete_run("r")
    assert len(keys(late)) == 3


def test_a_pickle_is_small_and_takes_its_rank_where_it_lands(fill, monkeypatch):
    fill(100_000)
    loader = Loader("d", 10, transform=jitter)
    expected = keys(itertools.islice(batches := iter(loader), 2))[1]
    assert len(pickled := pickle.dumps(loader)) < 1000 and next(batches).step == 2
    fill(5, first=100_000)
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    copy = pickle.loads(pickled)
    assert (keys([next(iter(copy))]), len(copy)) == ([expected], 5000)


def test_goes_on_through_a_crash_of_the_server_and_after_giving_up(server, client):
    client.append("d", range(20_000_000))
    expected = [batch.keys.sum() for batch in Loader("d", 500_000)]
    for patience in (60, 2):
        batches = iter(Loader("d", 500_000, prefetch=1, retry_timeout=patience))
        sums = [next(batches).keys.sum()]
        server.stop(9)
        if patience == 2:
            with pytest.raises(croupier.UnavailableError, match=server.address):
                sums.extend(batch.keys.sum() for batch in batches)
        server.start()
        assert sums + [batch.keys.sum() for batch in batches] == expected


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"source": "nowhere"}, croupier.NotFoundError, "nowhere"),
        ({"source": [1]}, TypeError, "source must be a str"),
        ({"batch_size": 0}, croupier.InvalidArgumentError, "batch size 0"),
        ({"batch_size": 2.0}, TypeError, "batch_size must be an integer"),
        ({"seed": 2**64}, ValueError, "seed"),
        ({"tail": "keep"}, ValueError, "pad, drop, exact, whole"),
        ({"rank": 2, "world_size": 2}, ValueError, "rank 2"),
        ({"world_size": 2}, ValueError, "gives a rank"),
        ({"window": 0}, ValueError, "window 0"),
        ({"server": ""}, ValueError, "server is empty"),
        ({"follow": True}, ValueError, "needs a run"),
        ({"fields": ["y"]}, LookupError, 'no field "y"'),
        ({"tail": "whole", "batch_size": 11}, croupier.FailedPreconditionError, "no steps"),
    ],
)
def test_errors_are_typed_and_name_the_cause(fill, options, error, message):
    fill(10)
    with pytest.raises(error, match=message):
        list(Loader(**{"source": "d", "batch_size": 2, **options}))
