"""`croupier mix`, as a user runs it."""

import itertools
import json
import warnings
from collections import Counter

import numpy as np
import pytest

import croupier
from conftest import keys_of


def sources_of(lines):
    return [source for line in lines for source in line["sources"]]


def dealt(batches):
    """Returns the source and the key of each sample."""
    return [
        pair
        for batch in batches
        for pair in zip(batch.sources.tolist(), batch.keys.tolist(), strict=True)
    ]


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setenv("CROUPIER_SERVER", server.address)
    return croupier.Client()


@pytest.fixture
def ranges(server):
    for name, size in [("web", 1000), ("code=2", 70), ("books", 9)]:
        server.run("ingest", name, "--range", size, "--partition-samples", 10)


def test_every_prefix_has_its_shares_across_changes(server, ranges):
    changes = ["--at", 700, "web=0", "--at", 300, "books=2", "code=2=1"]
    shown = server.run("mix", "m", "web=7", "code=2=3", "books=0", "--samples", 1000, *changes)
    assert "FROM 700" in shown and shown.split("\n\n")[1] in server.run("describe", "m")
    made = server.describe("m")
    assert (made["kind"], made["samples"]) == ("mixture", 1000)
    weights = {0: [0.7, 0.3, 0], 300: [0.7, 0.1, 0.2], 700: [0, 1 / 3, 2 / 3]}
    assert {one["position"]: one["weights"] for one in made["weightings"]} == weights
    sources = sources_of(server.stream("m", "--batch-size", 64))
    errors, now = [0, 0, 0], None
    for position, source in enumerate(sources):
        now = weights.get(position, now)
        errors = [error + (i == source) - now[i] for i, error in enumerate(errors)]
        assert now[source] > 0 and max(map(abs, errors)) < 2
    assert Counter(sources) == {i: one["epoch_samples"] for i, one in enumerate(made["sources"])}


def test_seeks_among_a_hundred_sources_of_ten_billion_samples(server):
    for number in range(100):
        server.run("ingest", f"s{number}", "--range", 10**8)
    server.run("mix", "m", *(f"s{i}={i + 1}" for i in range(100)), "--samples", 10**10)
    job = ("m", "--batch-size", 32, "--world-size", 4)
    start = 10**10 - 1280
    [line] = server.stream(*job, "--position", start, "--rank", 2, "--max-steps", 1)
    found = json.loads(server.run("explain", *job, "--key", line["keys"][5], "--json"))
    [place] = [one for one in found["occurrences"] if one["position"] == start + 69]
    assert (place["step"], place["rank"], place["source"]) == (line["step"], 2, line["sources"][5])


def test_sources_may_differ_in_all_but_their_fields(server, write, tmp_path):
    first = write("a.csv", "x,s,kind,t\n1,a,cat,5\n2,b,dog,6\n")
    second = write("b.csv", "s,x,kind,w\nc,,bird,3\nd,4,cat,0.5\n")
    server.run("ingest", "a", first, "--label-column", "kind", "--timestamp-column", "t")
    server.run("ingest", "b", second, "--label-column", "kind", "--weight-column", "w")
    mix = server.spawn("mix", "m", "a=1", "b=1", "--samples", 4)
    assert 'timestamps of "a" are left out' in mix.communicate()[1]
    server.crash()
    line, names = server.dump("m"), server.describe("m")["label_names"]
    labels = [names[label] for label in line["labels"]]
    columns = [line["sources"], line["keys"], *line["fields"].values(), labels, line["weights"]]
    assert sorted(zip(*columns, strict=True)) == [
        (0, 0, 1, "a", "cat", 1),
        (0, 1, 2, "b", "dog", 1),
        (1, 0, None, "c", "bird", 3),
        (1, 1, 4, "d", "cat", 0.5),
    ]
    assert "SOURCE" in server.run("head", "m") and "sound" in server.run("verify", "m")

    server.run("select", "b", "last", "--keys-file", write("keys", "1\n"))
    server.run("select", "a", "first", "--keys-file", write("keys", "0\n"))
    server.run("mix", "unique", "first=1", "last=1", "--samples", 2)
    server.run("export", "unique", tmp_path / "m.parquet")
    server.run("ingest", "again", tmp_path / "m.parquet")
    for column in ("keys", "labels", "weights", "fields"):
        assert server.dump("again")[column] == server.dump("unique")[column]


def test_the_same_mixture_takes_old_cursors_and_another_does_not(server, ranges):
    for name, weights in [
        ("m", "web=1 books=3"),
        ("same", "web=.25 books=.75"),
        ("no", "web=1 books=2"),
    ]:
        server.run("mix", name, *weights.split(), "--samples", 50)
    first, *rest = server.stream("m", "--batch-size", 10)
    resume = ("--batch-size", 3, "--cursor", first["cursor"])
    assert keys_of(server.stream("same", *resume)) == keys_of(rest)
    assert "another source" in server.fails("stream", "no", *resume)


def test_what_a_mixture_uses_is_deleted_only_by_force(server, ranges):
    server.run("select", "web", "some", "--limit", 5)
    server.run("mix", "m", "some=1", "books=1", "--samples", 10)
    server.run("mix", "other", "books=1", "--samples", 10)
    for name in ("some", "books"):
        assert 'mixture "m"' in server.fails("delete", name)
    server.run("delete", "web", "--force")
    server.run("delete", "other")
    server.crash()
    assert server.names() == ["books", "code=2"]


def test_each_mistake_is_named(server, ranges, write):
    server.run("ingest", "ints", write("i.csv", "x\n1\n"))
    server.run("ingest", "reals", write("r.csv", "x\n1.5\n"))
    server.run("select", "web", "none", "--limit", 0)
    server.run("mix", "m", "web=1", "--samples", 10)
    for arguments, cause in [
        ("web", "SOURCE=WEIGHT"),
        ("web=0,5", "SOURCE=WEIGHT"),
        ("web=-1", "not negative"),
        ("web=nan", "finite"),
        ("web=0 books=0", "every weight is 0"),
        ("web=1 web=2", "twice"),
        ("wob=1", '"wob" was not found'),
        ("none=1", "empty"),
        ("m=1", "is a mixture"),
        ("web=1 ints=1", '"web" has no field "x"'),
        ("ints=1 reals=1", "int64 and float64"),
        ("web=1 --at 10 web=2", "position 10"),
        ("web=1 --at 5 books=2", "weight 0"),
        ("web=1 --at web=2", "a position and weights"),
    ]:
        assert cause in server.fails("mix", "new", *arguments.split(), "--samples", 10), arguments
    assert "out of range" in server.fails("mix", "new", "web=1", "--samples", 2**49)
    assert "exists already" in server.fails("mix", "web", "books=1", "--samples", 1)
    for command in (["get", "m", 1], ["select", "m", "s"], ["ingest", "m", "--range", 1]):
        assert "mixture" in server.fails(*command)
    assert "new" not in server.names()


def test_shuffled_turns_cure_a_rank_that_is_warned_of_a_missed_source(server, ranges):
    job = ("--batch-size", 1, "--world-size", 2, "--rank", 1)
    for name, flags in [("plain", []), ("shuffled", ["--shuffle-turns"])]:
        server.run("mix", name, "web=1", "books=1", "--samples", 100, *flags)
    server.crash()
    for name, seen, notes in [("plain", 1, 1), ("shuffled", 2, 0)]:
        out, err = server.spawn("stream", name, *job).communicate()
        lines = [json.loads(line) for line in out.splitlines()]
        assert (len(set(sources_of(lines))), err.count("--shuffle-turns")) == (seen, notes)
    assert sources_of(lines) != sources_of(server.stream("shuffled", *job, "--epoch", 1))
    assert "another source" in server.fails("stream", "plain", *job, "--cursor", lines[0]["cursor"])
    identities = [server.describe(name)["identity"] for name in ("plain", "shuffled")]
    assert identities == ["94ec8ea46552703f4ee3e8635f638136", "0d8254125b707fa90bda6e8e40ef7213"]


@pytest.mark.parametrize("workers", [None, pytest.param(2, marks=pytest.mark.slow)])
def test_a_loader_warns_once_of_a_missed_source(client, ranges, workers):
    client.mix("m", {"web": 1, "books": 1}, 20)
    if workers is None:
        source = batches = croupier.Loader("m", 1, rank=0, world_size=2)
    else:
        from torch.utils.data import DataLoader

        from croupier.torch import Dataset

        source = Dataset("m", 1, rank=0, world_size=2)
        batches = DataLoader(source, batch_size=None, num_workers=workers)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for epoch in range(3):
            source.set_epoch(epoch)
            assert len(list(batches)) == 10
    assert sum("shuffle_turns=True" in str(one.message) for one in caught) == 1


def test_shuffled_turns_of_packs_and_buckets_resume_and_replay(client):
    for name in "ab":
        documents = [np.arange(1 + number % 7, dtype=np.int32) for number in range(60)]
        client.append(name, {"tokens": documents})
        client.pack(name, f"{name} packs", field="tokens", length=8)
        client.bucket(name, f"{name} buckets", field="tokens", budget=12)
    for kind in ("packs", "buckets"):
        client.mix(kind, {f"a {kind}": 2, f"b {kind}": 1}, 40, shuffle_turns=True)
        loader, steps = croupier.Loader(kind, 3, seed=1, run=kind), []
        for batch in itertools.chain(loader, loader):
            steps.append(dealt([batch]))
            if batch.global_step == 4:
                loader.reweight({f"b {kind}": 5})
                state = loader.state_dict()
        assert [dealt(client.replay(kind, step)) for step in range(len(steps))] == steps
        resumed = croupier.Loader(kind, 5)
        resumed.load_state_dict(state)
        assert dealt(itertools.chain(resumed, resumed)) == list(itertools.chain(*steps[5:]))


@pytest.fixture
def animals(client):
    """`a1` fixes a label of `a`, `a2` adds a class to that, and `b1` adds a class to `b`."""
    client.append("a", keys=np.arange(40), labels=["cat", "dog"] * 20, partition_samples=4)
    client.append("b", keys=100 + np.arange(30), labels=["bird", "cat"] * 15, partition_samples=4)
    client.annotate("a", "a1", keys=[0], labels=["dog"])
    with warnings.catch_warnings(action="ignore"):
        client.annotate("a1", "a2", keys=[1], labels=["fox"])
        client.annotate("b", "b1", keys=[100], labels=["elk"])


def started(source):
    """Returns a loader that has taken three steps, and its iterator and what it has dealt."""
    loader = croupier.Loader(source, 4, seed=3)
    batches = iter(loader)
    return loader, batches, dealt(itertools.islice(batches, 3))


@pytest.mark.parametrize("shuffle_turns", [False, True])
def test_a_job_resumes_on_a_mixture_of_annotations(server, client, animals, shuffle_turns):
    for name in ("a b", "a1 b", "a2 b", "a b1", "a2 b1"):
        client.mix(name, dict.fromkeys(name.split(), 1), 80, shuffle_turns=shuffle_turns)
    server.crash()
    names = server.describe("a2 b1")["label_names"]
    assert names == ["cat", "dog", "bird", "fox", "elk"]
    line = server.dump("a2 b1")
    labels = {key: names[label] for key, label in zip(line["keys"], line["labels"], strict=True)}
    assert [labels[key] for key in (0, 1, 2, 100, 102)] == ["dog", "fox", "cat", "elk", "bird"]

    for old, new in [("a b", "a2 b"), ("a1 b", "a2 b"), ("a b", "a2 b1"), ("a2 b", "a2 b1")]:
        loader, batches, _ = started(old)
        if new == "a2 b":
            loader.reweight({"b": 3})
        state, rest = loader.state_dict(), dealt(batches)
        for method in ("load_state_dict", "carry_over"):
            resumed = croupier.Loader(new, 7)
            getattr(resumed, method)(state)
            assert dealt(resumed) == rest, (old, new, method)
    # The first would lose a fix, and the second would give "elk" another number.
    for old, new in [("a1 b", "a b"), ("a b1", "a2 b1")]:
        with pytest.raises(croupier.FailedPreconditionError, match="another source"):
            croupier.Loader(new, 4).load_state_dict(started(old)[0].state_dict())


def test_an_annotated_source_goes_on_when_a_job_is_carried_over(client, animals):
    client.mix("old", {"a": 1, "b": 1}, 80)
    client.mix("new", {"b1": 1, "a2": 2}, 60)
    client.mix("both", {"a1": 1, "a": 1}, 60)
    loader, _, before = started("old")
    new, both = croupier.Loader("new", 4), croupier.Loader("both", 4)
    with warnings.catch_warnings(action="error"):
        new.carry_over(loader.state_dict())
    assert [one.samples for one in new.usage().values()] == [6, 6]
    keys = [key for _, key in before + dealt(new) if key < 100]
    assert sorted(keys[:40]) == list(range(40))
    both.carry_over(loader.state_dict())
    assert [one.samples for one in both.usage().values()] == [0, 6]

    # A mixture that accepts the state can stand in for its own.
    client.mix("fixed", {"a1": 1, "b": 1}, 80)
    state = loader.state_dict()
    client.delete("old")
    new.carry_over(state)
    assert [one.samples for one in new.usage().values()] == [6, 6]
