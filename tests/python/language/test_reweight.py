import json
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

import croupier

SIZES = {"a": 211, "b": 90, "c": 7, "d": 150}


@pytest.fixture(autouse=True)
def mixtures(client):
    """Each source's keys start at another thousand. One has partitions of varied sizes."""
    for number, (name, size) in enumerate(SIZES.items()):
        keys = 1000 * number + np.arange(size)
        client.append(name * (1 + (name == "b")), keys=keys, partition_samples=4)
    client.append("bb", keys=np.arange(1090, 1200))
    client.select("bb", "b", keys=random.Random(0).sample(range(1000, 1200), SIZES["b"]))
    client.mix("abc", {"a": 70, "b": 20, "c": 10}, 120, changes={60: {"c": 1}})
    client.mix("da", {"d": 1, "a": 3}, 75)


class Job:
    """Some ranks in step, and all that they have been dealt."""

    def __init__(self, source="abc", ranks=2, dealt=None, **options):
        self.source, self.dealt = source, [] if dealt is None else dealt
        self.loaders = [
            croupier.Loader(source, 6 // ranks, rank=r, world_size=ranks, window=8, **options)
            for r in range(ranks)
        ]
        self._passes = None

    def each(self, method, *args):
        results = [getattr(loader, method)(*args) for loader in self.loaders]
        assert results.count(results[0]) == len(results)
        return results[0]

    def take(self, steps):
        keys = []
        for _ in range(steps):
            while not (self._passes and (step := next(self._passes, None))):
                self._passes = zip(*self.loaders, strict=True)
            keys += [key for batch in step for key in batch.keys[batch.mask].tolist()]
        self.dealt += keys
        return keys


def by_source(keys):
    lists = defaultdict(list)
    for key in keys:
        lists["abcd"[key // 1000]].append(key)
    return lists


def shares(keys):
    return Counter("abcd"[key // 1000] for key in keys)


@pytest.mark.filterwarnings("ignore:.* gets no sample")
@pytest.mark.filterwarnings("ignore:.* keep in step")
@pytest.mark.parametrize("seed", range(10))
def test_no_source_repeats_or_passes_over_a_sample_through_any_changes(client, seed):
    draw = random.Random(seed)
    options = {"seed": seed, "shuffle": seed % 6 > 0}
    if shuffle_turns := seed >= 6:
        client.delete("abc")
        weights = {"a": 70, "b": 20, "c": 10}
        client.mix("abc", weights, 120, changes={60: {"c": 1}}, shuffle_turns=True)
    job = Job(**options)
    for _ in range(40):
        job.take(draw.randrange(12))
        state = json.loads(json.dumps(job.each("state_dict")))
        action, ranks = draw.random(), draw.choice([1, 2, 3])
        if action < 0.5 and job.source != "a":
            weights = {name: draw.choice([0, 0.3, 5, 80]) for name in job.source}
            weights[draw.choice(job.source)] = 10
            job.each("reweight", weights)
            counts = shares(job.take(steps := draw.randrange(5)))
            for name, weight in weights.items():
                exact = counts.total() * weight / sum(weights.values())
                assert abs(counts[name] - exact) <= (7 if shuffle_turns else 4) * bool(
                    weight and steps
                )
        elif action < 0.75:
            resumed = Job(job.source, ranks, **options)
            resumed.each("load_state_dict", state)
            assert resumed.take(9) == job.take(9)
        else:
            job = Job(draw.choice(["abc", "da", "a"]), ranks, job.dealt, **options)
            job.each("carry_over", state)

    dealt = by_source(job.dealt)
    for name, keys in dealt.items():
        for start in range(0, len(keys), SIZES[name]):
            one_pass = keys[start : start + SIZES[name]]
            assert len(set(one_pass)) == len(one_pass), name
    for name, usage in job.each("usage").items():
        assert (usage.samples, usage.passes) == (n := len(dealt[name]), n / SIZES[name])
    assert len(job.each("state_dict")["cursor"]) < 450


def test_the_others_keep_their_weights_and_later_changes_are_replaced():
    job = Job()
    job.take(2)
    usage = job.each("reweight", {"c": 110})
    assert {name: (one.weight, one.share) for name, one in usage.items()} == {
        "a": pytest.approx((70, 0.35)),
        "b": pytest.approx((20, 0.1)),
        "c": pytest.approx((110, 0.55)),
    }
    job.take(18)
    assert shares(job.take(20)) == {"a": 42, "b": 12, "c": 66}


def test_a_change_at_every_step_starves_no_source():
    job = Job(ranks=1)
    for step in range(100):
        job.each("reweight", {"a": 96 + step % 2, "b": 0, "c": 4})
        job.take(1)
    assert 20 <= shares(job.dealt)["c"] <= 30


def test_a_change_at_an_epochs_end_or_after_a_skip_is_in_the_state():
    for prepare in (lambda job: job.take(20), lambda job: job.each("skip", 33)):
        job, resumed = Job(), Job(ranks=3)
        prepare(job)
        job.each("reweight", {"a": 0, "b": 0})
        resumed.each("load_state_dict", job.each("state_dict"))
        assert job.take(5) == resumed.take(5) and set(shares(job.dealt[-30:])) == {"c"}


def test_an_epoch_that_is_over_stays_empty_when_its_weights_change():
    def train(loader, epochs):
        for epoch in epochs:
            loader.set_epoch(epoch)
            loader.reweight({"a": 1 + epoch})
            yield [(batch.global_step, batch.keys.tolist()) for batch in loader]

    unbroken, resumed = (croupier.Loader("abc", 6) for _ in range(2))
    list(train(unbroken, [0]))
    resumed.load_state_dict(unbroken.state_dict())
    empty, *rest = train(resumed, [0, 1, 2])
    assert empty == [] and [steps[0][0] for steps in rest] == [20, 40]
    for name, dealt in by_source(k for steps in rest for _, keys in steps for k in keys).items():
        assert len(set(dealt)) == min(len(dealt), SIZES[name])


def test_a_pass_may_start_where_a_change_and_a_skip_have_left_it():
    loader = croupier.Loader("abc", 6)
    next(iter(loader))
    loader.reweight({"a": 1})
    loader.skip(2)
    assert next(iter(loader)).global_step == 3


@pytest.mark.parametrize("workers", [0, 2])
def test_a_stateful_data_loader_keeps_the_steps_and_warns_of_lost_weights(workers):
    from torchdata.stateful_dataloader import StatefulDataLoader

    import croupier.torch

    def make():
        dataset = croupier.torch.Dataset("da", 6)
        return dataset, StatefulDataLoader(dataset, batch_size=None, num_workers=workers)

    def steps(dataset, batches):
        found = list(batches)
        dataset.set_epoch(1)
        return [(batch.global_step, batch.keys.tolist()) for batch in [*found, *batches]]

    job = Job(ranks=1)
    job.take(3)
    dataset, batches = make()
    dataset.carry_over(job.each("state_dict"))
    for batch in batches:
        if batch.step == 4:
            state = batches.state_dict()
    wanted = steps(dataset, batches)[-13:]
    dataset, batches = make()
    batches.load_state_dict(state)
    assert steps(dataset, batches)[-13:] == wanted and wanted[0][0] == 16
    if not workers:
        dataset, batches = make()
        batches.load_state_dict(state)
        dataset.reweight({"a": 0})
        with pytest.warns(UserWarning, match="undoes a reweight"):
            list(batches)


def test_going_back_before_a_change_is_refused():
    job = Job(ranks=1)
    [loader] = job.loaders
    job.take(23)
    earlier = loader.state_dict()
    loader.reweight({"a": 1})
    job.take(2)
    with pytest.raises(croupier.FailedPreconditionError, match="cannot start over"):
        iter(loader)
    job.take(20)
    for epoch in (0, 1):
        with pytest.raises(croupier.FailedPreconditionError, match="cannot go back"):
            loader.set_epoch(epoch)
    loader.load_state_dict(earlier)
    assert loader.usage()["a"].weight == pytest.approx(70)


def test_a_run_refuses_ranks_that_differ_and_replays_their_changes(client):
    job = Job(run="job")
    steps = [job.take(1) for _ in range(5)]
    job.loaders[0].reweight({"b": 500})
    with pytest.raises(croupier.FailedPreconditionError, match="rank 0 of run"):
        job.loaders[1].reweight({"b": 501})
    job.loaders[1].reweight({"b": 500})
    steps += [job.take(1) for _ in range(18)]
    del job
    assert [leg.kind for leg in client.history("job")] == ["start", "reweight", "epoch"]
    for step, keys in enumerate(steps):
        assert [key for batch in client.replay("job", step) for key in batch.keys] == keys
    for key in {*steps[3], *steps[8]}:
        had = [step for step, keys in enumerate(steps) for one in keys if one == key]
        assert [one.global_step for one in client.explain_run("job", key)] == had


def test_padding_after_a_change_comes_from_after_it(client):
    ranks = [croupier.Loader("da", 8, rank=rank, world_size=4, run="job") for rank in range(4)]
    for loader in ranks:
        loader.skip(1)
        loader.reweight({"a": 0})
    first, last = zip(*ranks, strict=True)
    assert last[-1].padding == 1 and last[-1].keys[-1] == first[0].keys[0]
    assert last[-1].seeds[-1] == first[0].seeds[0]
    assert [one.padding for one in client.explain_run("job", first[0].keys[0])] == [False, True]


def test_a_dataset_changes_between_passes_for_its_workers():
    import torch.utils.data

    import croupier.torch

    job, dataset = Job(ranks=1), croupier.torch.Dataset("abc", 6, window=8)
    job.take(4)
    dataset.load_state_dict(job.each("state_dict"))
    assert dataset.reweight({"a": 5}) == job.each("reweight", {"a": 5})
    batches = torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=2)
    assert [key for batch in batches for key in batch.keys.tolist()] == job.take(16)
    with pytest.raises(croupier.FailedPreconditionError, match="has begun"):
        dataset.reweight({"a": 6})
    with pytest.raises(croupier.FailedPreconditionError, match="cannot go back"):
        list(dataset)


def test_the_command_line_reweights_and_carries_over(server):
    job = Job(ranks=1)
    job.take(3)
    cursor = server.run("reweight", "abc", "--cursor", job.each("state_dict")["cursor"], "a=0")
    job.each("reweight", {"a": 0})
    assert cursor.strip() == job.each("state_dict")["cursor"]
    usage = json.loads(server.run("describe", "abc", "--cursor", cursor, "--json"))["usage"]
    assert {one["source"]: one["samples"] for one in usage} == shares(job.dealt)
    carried = server.run("reweight", "da", "--cursor", cursor, "--carry-over", "d=0")
    keys = server.stream("da", "--batch-size", 75, "--cursor", carried)[0]["keys"]
    assert set(shares(keys)) == {"a"} and not set(keys) & set(job.dealt)
    for arguments, cause in [
        (("abc", "x=1"), 'has no source "x"'),
        (("abc", "b=0", "c=0"), "every weight is 0"),
        (("abc", "b=-1"), "not negative"),
        (("abc",), "give a weight"),
        (("da", "a=1"), "belongs to another source"),
    ]:
        assert cause in server.fails("reweight", *arguments, "--cursor", cursor)


def test_carrying_over_warns_of_a_source_that_starts_afresh(client):
    job = Job()
    job.take(3)
    state = job.each("state_dict")
    client.append("a", keys=[999])
    client.mix("grown", {"a": 1, "b": 1}, 50)
    with pytest.warns(UserWarning, match="samples may come again"):
        croupier.Loader("grown", 2).carry_over(state)
    with pytest.warns(UserWarning, match="shares no source"):
        croupier.Loader("d", 2).carry_over(state)
    client.delete("abc")
    with pytest.raises(croupier.NotFoundError, match="make the old source again"):
        croupier.Loader("da", 2).carry_over(state)


def test_shares_are_stated_and_read_in_tokens(client, corpus):
    for name, length in {"full": 8, "half": 5}.items():
        corpus([length] * 100, f"{name} documents")
        client.pack(f"{name} documents", name, field="input_ids", length=8, mode="fit")
    made = client.mix("m", {"full": 1, "half": 1}, 130, in_tokens=True)
    assert made.weights_in_tokens
    assert [(one.tokens, one.epoch_tokens) for one in made.sources] == [(800, 400), (500, 400)]
    loader, tokens = croupier.Loader("m", 10), np.zeros(2)
    for epoch in range(2):
        for batch in loader:
            np.add.at(tokens, batch.sources, (batch["segment_ids"] > 0).sum(1))
        assert [one.tokens for one in loader.usage().values()] == tokens.tolist()
        assert epoch or loader.reweight({"full": 3})["full"].token_share == pytest.approx(0.75)
    assert tokens - 400 == pytest.approx([680, 225], abs=8)
    with pytest.raises(croupier.FailedPreconditionError, match="pack or bucket it"):
        client.mix("new", {"a": 1, "d": 1}, 10, in_tokens=True)
