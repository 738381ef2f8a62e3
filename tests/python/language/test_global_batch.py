import itertools

import numpy as np
import pytest

import croupier


@pytest.fixture(autouse=True)
def documents(client, corpus):
    documents = corpus(np.arange(103) % 9)
    client.bucket("docs", "buckets", field="input_ids", budget=16)
    return documents


def steps(source, ranks, micro, total=12, state=None, **options):
    """Each step's real keys and seeds, having checked that the ranks are in step."""
    loaders = [
        croupier.Loader(source, micro, global_batch=total, rank=r, world_size=ranks, **options)
        for r in range(ranks)
    ]
    for loader in loaders * bool(state):
        loader.load_state_dict(state)
    found, parts, yielded = [], [], 0
    for batches in zip(*loaders, strict=True):
        yielded += 1
        [(ends, number)] = {(batch.ends_step, batch.micro_step) for batch in batches}
        assert number == len(parts)
        parts.append(batches)
        for batch in batches:
            offsets = batch.bucket_offsets
            assert (len(batch) if offsets is None else len(offsets) - 1) <= micro
            assert [one[:1].tolist() for one in batch["input_ids"]] == [
                [1000 * key][: (key - 1) % 9] for key in batch.keys
            ]
        if ends:
            ordered = [batch for of_rank in zip(*parts, strict=True) for batch in of_rank]
            found.append(
                [pair for b in ordered for pair in np.c_[b.keys, b.seeds][b.mask].tolist()]
            )
            assert {batch.global_real_samples for batch in ordered} == {len(found[-1])}
            parts = []
    assert not parts and (state or (yielded, len(found)) == (len(loaders[0]), loaders[0].steps))
    return found


@pytest.mark.parametrize("source", ["docs", "buckets"])
@pytest.mark.parametrize("tail", ["pad", "exact", "whole"])
def test_the_global_batches_are_the_same_at_any_world_size(source, tail):
    plain = [np.c_[b.keys, b.seeds].tolist() for b in croupier.Loader(source, 12, tail=tail)]
    for ranks, micro in [(1, 5), (2, 2), (3, 4), (4, 1), (6, 50)]:
        assert steps(source, ranks, micro, tail=tail) == plain


def test_a_state_resumes_at_a_steps_end_even_with_another_global_batch():
    whole = steps("docs", 1, 12)
    loader = croupier.Loader("docs", 4, global_batch=12, transform=lambda batch: batch)
    for batch in itertools.islice(loader, 7):
        if batch.ends_step:
            state = loader.state_dict()
            assert state["cursor"] == batch.cursor
    assert steps("docs", 3, 2, state=state) == whole[2:]
    assert sum(steps("docs", 2, 3, 20, state), []) == sum(whole[2:], [])
    assert batch.cursor == state["cursor"]
    with pytest.warns(UserWarning, match="within a step"):
        assert loader.state_dict() == state
    for call in (lambda: loader.skip(1), lambda: loader.reweight({"a": 1})):
        with pytest.raises(croupier.FailedPreconditionError, match="ends_step"):
            call()


def test_a_step_goes_on_with_the_same_micro_batch_after_an_error():
    calls = itertools.count()

    def transform(batch):
        if next(calls) == 4:
            raise ValueError
        return batch.keys.tolist()

    options = {"global_batch": 12, "transform": transform, "transform_threads": 0}
    batches = iter(croupier.Loader("docs", 4, **options))
    keys = [*itertools.islice(batches, 4)]
    with pytest.raises(ValueError):
        next(batches)
    assert sum([*keys, *batches], []) == [
        key for b in croupier.Loader("docs", 12) for key in b.keys
    ]


def test_what_would_give_other_global_batches_is_refused(monkeypatch):
    import croupier.torch

    sizes = "world size of 1, 2, 3, 4, 6 or 12, or a global batch of 10 or 15"
    with pytest.raises(croupier.InvalidArgumentError, match=sizes):
        croupier.Loader("docs", 2, global_batch=12, rank=0, world_size=5)
    with pytest.raises(croupier.InvalidArgumentError, match="depend on the world size"):
        croupier.Loader("docs", 2, global_batch=12, tail="drop")
    with pytest.raises(croupier.InvalidArgumentError, match="use croupier.Loader"):
        croupier.torch.Dataset("docs", 2, global_batch=12)
    monkeypatch.setenv("RANK", "4")
    monkeypatch.setenv("WORLD_SIZE", "5")
    with pytest.raises(croupier.InvalidArgumentError, match=sizes):
        list(croupier.Loader("docs", 2, global_batch=12))
