"""Strategies, triggers, and following them."""

import datetime
import os
import re
import sys
import threading
from collections import Counter

import numpy as np
import pytest
from torch.utils.data import DataLoader

import croupier
from conftest import wait_until

from .helpers import ROOT, run

NEW = {"name": "NewDataStrategy", "tail_triggers": 0}


def coreset(presampler, ratio, settings=None, **flags):
    config = {"strategy": presampler, "ratio": ratio, **flags}
    return {"name": "CoresetStrategy", "presampling_config": config, **(settings or {})}


def keys_in(loader):
    return [key for batch in loader for key in batch.keys[batch.mask].tolist()]


@pytest.fixture
def arrive(client):
    """Appends the next keys, whose timestamps are the keys unless told."""

    def arrive(count, labels=None, timestamps=None):
        first = sum(source.samples for source in client.list() if source.name == "d")
        keys = np.arange(first, first + count)
        labels = keys % 3 if labels is None else labels
        times = keys if timestamps is None else timestamps
        client.append("d", keys=keys, labels=labels, timestamps=times, partition_samples=16)

    return arrive


@pytest.fixture
def fire(client, arrive):
    """The keys that pipeline "p" selects once the given number of new samples have arrived."""

    def fire(count=0, **columns):
        if count:
            arrive(count, **columns)
        trigger = client.trigger("p")
        return sorted(keys_in(croupier.Loader(trigger.selection, 64))) if trigger.samples else []

    return fire


@pytest.mark.parametrize(("tail", "starts"), [(None, [0, 0, 0]), (0, [0, 10, 20]), (1, [0, 0, 10])])
def test_new_data_takes_its_window(client, fire, tail, starts):
    client.create_pipeline("p", "d", NEW | {"tail_triggers": tail})
    assert [fire(10) for _ in starts] == [
        list(range(start, 10 * n + 10)) for n, start in enumerate(starts)
    ]


def test_a_limit_holds_once_and_last_means_newest(client, fire):
    client.create_pipeline(
        "p", "d", {"name": "NewDataStrategy", "limit": 5, "maximum_keys_in_memory": 2}
    )
    assert fire(40) == list(range(35, 40))
    assert fire(3, timestamps=[0, 99, 37]) == [37, 38, 39, 41, 42]


@pytest.mark.parametrize("settings", [{"limit_reset": "sampleUAR"}, {"tail_triggers": 0}])
def test_a_uniform_limit_follows_the_seed(client, arrive, settings):
    arrive(200)
    strategy = {"name": "NewDataStrategy", "limit": 20, **settings}
    identities = []
    for number, seed in enumerate((1, 1, 2)):
        client.create_pipeline(number, "d", strategy, seed=seed)
        trigger = client.trigger(number)
        identities.append(client.describe(trigger.selection).identity)
    assert trigger.samples == 20 and identities[0] == identities[1] != identities[2]


def test_freshness_remembers_through_kills(client, server, fire):
    client.create_pipeline(
        "p", "d", {"name": "FreshnessSamplingStrategy", "unused_data_ratio": 25}, keep=1
    )
    assert fire() == []
    used = set(fire(30))
    assert used == set(range(30))
    # The 30 used keys allow 40 in all, then the 40 allow 53, and then 7 unused ones allow 28.
    for arriving, fresh, size in [(30, 10, 40), (0, 13, 53), (0, 7, 28), (0, 0, 0)]:
        server.crash()
        keys = set(fire(arriving))
        assert (len(keys - used), len(keys)) == (fresh, size)
        used |= keys


def test_no_key_repeats_until_the_pool_is_used_up(client, server, fire):
    client.create_pipeline("p", "d", coreset("RandomNoReplacement", 30), keep=1)
    seen = Counter(fire(100))
    for _ in range(9):
        server.crash()
        keys = fire()
        seen.update(keys)
        assert len(keys) == 30 and max(seen.values()) - min(seen[key] for key in range(100)) <= 1
    assert set(seen.values()) == {3}


@pytest.mark.parametrize(
    ("flags", "shares"),
    [
        ({}, [4, 23, 23]),
        ({"force_required_target_size": True}, [4, 23, 24]),
        ({"force_column_balancing": True}, [4, 4, 4]),
    ],
)
def test_balanced_presamplers(client, arrive, flags, shares):
    for name in ("Label", "Trigger"):
        client.create_pipeline(name, "d", coreset(f"{name}Balanced", 510, ratio_max=1000, **flags))
    for label, count in enumerate((4, 60, 36)):
        arrive(count, labels=[label] * count)
        last = [client.trigger(name) for name in ("Label", "Trigger")]
    for trigger in last:
        assert sorted(client.describe(trigger.selection).label_counts.values()) == shares


def test_a_coreset_warms_up_and_keeps_to_its_limit(client, fire):
    client.create_pipeline("p", "d", coreset("Random", 50, {"warmup_triggers": 1, "limit": 30}))
    assert [len(fire(count)) for count in (25, 0, 75)] == [25, 12, 30]
    client.delete_pipeline("p")
    client.create_pipeline("p", "d", {"name": "CoresetStrategy", "limit": 3})
    assert fire(1, timestamps=[-1]) == [0, 1, 100]


@pytest.mark.parametrize("replace", [False, True])
def test_rs2_has_a_fresh_subset_each_epoch(client, arrive, replace):
    arrive(103)
    down = {"strategy": "RS2", "ratio": 25, "with_replacement": replace}
    client.create_pipeline("p", "d", {"name": "CoresetStrategy", "downsampling_config": down})
    selection = client.describe(client.trigger("p").selection)
    assert (selection.samples, selection.epoch_samples) == (103, 25)
    loader = croupier.Loader(selection.name, 10)
    epochs = [keys_in(loader) for _ in range(8)]
    assert (
        all(len(set(keys)) == 25 for keys in epochs)
        and len({frozenset(keys) for keys in epochs}) == 8
    )
    assert (len({key for keys in epochs[:4] for key in keys}) == 100) != replace
    ranks = [croupier.Loader(selection.name, 5, rank=rank, world_size=2) for rank in range(2)]
    for rank in ranks:
        rank.set_epoch(5)
    assert keys_in(batch for step in zip(*ranks, strict=True) for batch in step) == epochs[5]


def test_timed_triggers_fire_for_gaps_and_go_on_after_a_kill(client, server, arrive):
    client.create_pipeline("p", "d", NEW, every_interval=10, keep=2)
    arrive(4, timestamps=[100, 109, 110, 135])
    client.wait_for_trigger("p", 2)
    server.crash()
    arrive(3, timestamps=[139, 120, 140])
    assert [client.wait_for_trigger("p", n).samples for n in range(4)] == [2, 1, 0, 3]
    # The empty selection does not count among those that are kept.
    kept = ["d", "pipeline:p/1", "pipeline:p/2", "pipeline:p/3"]
    wait_until(lambda: [source.name for source in client.list()] == kept)
    assert client.describe_pipeline("p") == croupier.Pipeline("p", "d", 1, 4, 1, 1, None)
    with pytest.raises(TimeoutError, match="trigger 4"):
        client.wait_for_trigger("p", timeout=0.1)
    arrive(1, timestamps=[2**62])
    assert client.trigger("p").trigger == 4 + 1 + 1000


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        ("name: NewDataStrategy", "not JSON"),
        ({"name": "Newest"}, "one of CoresetStrategy, FreshnessSamplingStrategy, NewDataStrategy"),
        (NEW | {"limt": 5}, 'no setting "limt"'),
        (NEW | {"limit": "5"}, "limit is"),
        ({"name": "FreshnessSamplingStrategy", "unused_data_ratio": 100}, "from 1 to 99"),
        (coreset("Random", 101), "presampling_config.ratio"),
        (coreset("LabelBalanced", 50), "no labels"),
        ("[" * 1000 + "]" * 1000, "nested"),
    ],
    ids=range(8),
)
def test_a_wrong_strategy_is_named(client, strategy, cause):
    client.append("d", range(5))
    with pytest.raises(ValueError, match=cause):
        client.create_pipeline("p", "d", strategy)
    assert client.pipelines() == []


def test_ranks_follow_together_past_empty_selections(client, arrive):
    source = client.create_pipeline("p", "d", NEW, epochs=2).source
    ranks = [croupier.Loader(source, 4, rank=rank, world_size=2, run="job") for rank in range(2)]

    def one_pass():
        batches = [batch for step in zip(*ranks, strict=True) for batch in step]
        return {batch.epoch for batch in batches}, sorted(keys_in(batches))

    def later():
        for count in (9, 0, 20):
            arrive(count)
            client.trigger("p")

    producer = threading.Timer(0.3, later)
    producer.start()
    assert [one_pass(), one_pass()] == [({0}, list(range(9))), ({1}, list(range(9)))]
    between = ranks[0].state_dict()
    assert one_pass() == ({4}, list(range(9, 29)))
    producer.join()

    resumed = croupier.Loader(source, 8)
    resumed.load_state_dict(between)
    first = next(iter(resumed))
    assert (first.epoch, first.global_step, len(resumed)) == (4, 4, 3)
    again = croupier.Loader(source, 8)
    again.load_state_dict(resumed.state_dict())
    assert sorted(keys_in([first, *again])) == list(range(9, 29))
    with pytest.raises(ValueError, match="another source"):
        croupier.Loader(source, 8).load_state_dict(croupier.Loader("d", 8).state_dict())


def test_a_follower_starts_at_the_oldest_kept_and_is_told_when_it_falls_behind(client, fire):
    source = client.create_pipeline("p", "d", NEW, keep=2).source
    expected = [fire(5) for _ in range(3)]
    loader = croupier.Loader(source, 8)
    assert sorted(keys_in(loader)) == expected[1] and loader.epoch == 2
    dataset = croupier.torch.Dataset(source, 2)
    workers = DataLoader(dataset, batch_size=None, num_workers=2, persistent_workers=True)
    for epoch in (1, 2):
        dataset.set_epoch(epoch)
        assert sorted(keys_in(workers)) == expected[epoch]
    fire(5), fire(5)
    with pytest.raises(croupier.NotFoundError, match="expired"):
        keys_in(loader)


def test_the_ranks_of_a_run_start_at_one_selection(client, fire):
    source = client.create_pipeline("p", "d", NEW, keep=2).source
    fire(4), fire(4)
    first, second = (croupier.Loader(source, 2, rank=r, world_size=2, run="job") for r in (0, 1))
    assert next(iter(first)).epoch == 0
    fire(4)
    with pytest.raises(croupier.NotFoundError, match="expired"):
        next(iter(second))
    client.delete("pipeline:p/1")
    assert next(iter(croupier.Loader(source, 2))).epoch == 2


def test_rs2_starts_afresh_in_each_selection_that_is_followed(client, fire):
    strategy = {"name": "CoresetStrategy", "tail_triggers": np.int64(0)}
    strategy["downsampling_config"] = {"strategy": "RS2", "ratio": 25}
    loader = croupier.Loader(client.create_pipeline("p", "d", strategy, epochs=3).source, 50)
    for _ in range(3):
        fire(90)
        assert len({key for _ in range(3) for key in keys_in(loader)}) == 66


def test_a_pipeline_keeps_its_names_and_many_triggers_hold_up_no_other(client, arrive):
    client.append("endless", range(10**12))
    client.create_pipeline("busy", "endless", NEW, every_samples=1)
    client.create_pipeline("p", "d", NEW, every_samples=1)
    arrive(300)
    assert client.wait_for_trigger("p", 299).samples == 1
    for name in ("pipeline:p", "pipeline:p/300"):
        with pytest.raises(croupier.FailedPreconditionError, match='its dataset "d"'):
            client.append(name, range(3))
    client.delete("endless", force=True)
    client.delete_pipeline("p")
    assert [source.name for source in client.list()] == ["d"]


def test_select_refuses_what_it_would_misread(client):
    client.append("d", range(4))
    for given, words in [
        ({"except_keys": np.arange(4) > 1}, "mask"),
        ({"keys": {1: 0.5}}, "dict"),
        ({"split": 0.9}, "pair"),
    ]:
        with pytest.raises(croupier.InvalidArgumentError, match=words):
            client.select("d", "s", **given)


def test_select(client):
    days = np.arange("2024-01-01", "2024-01-11", dtype="datetime64[D]")
    client.append("d", {"x": np.arange(10)}, labels=["a", "b"] * 5, timestamps=days)
    made = client.select(
        "d", "s", since=datetime.date(2024, 1, 3), until=days[8], labels="b", except_keys={5}
    )
    assert (made.kind, made.dataset, made.label_counts) == ("selection", "d", {1: 2})
    assert next(iter(croupier.Loader("s", 9, shuffle=False)))["x"].tolist() == [3, 7]
    client.select("d", "w", keys=[4, 2], weights=[0.5, 2])
    assert client.get("w", [2, 4]).weights.tolist() == [2, 0.5]
    assert client.select("d", "none", keys=[]).samples == 0
    halves = [client.select("d", str(part), split=part).samples for part in ((0, 0.5), (0.5, 1))]
    assert sum(halves) == 10
    with pytest.warns(match="1 of except_keys"):
        assert client.select(
            "d", "b", except_keys=[99], ratio=0.4, balance="label"
        ).label_counts == {0: 2, 1: 2}
    with pytest.raises(ValueError, match="2 keys and 1 weights"):
        client.select("d", "bad", keys=[1, 2], weights=[1])
    client.delete("d", force=True)
    assert client.list() == []


@pytest.mark.slow
def test_the_example_forgets_less_with_a_balanced_selection(fashion):
    output = run([sys.executable, ROOT / "examples/continual.py", os.environ["FASHION_MNIST"]])
    last = dict(re.findall(r"(.*), day 4: accuracy (\S+)", output))
    assert float(last["balanced"]) > 0.75 > 0.4 > float(last["new data"]), output
