"""`croupier mix`, as a user runs it."""

import json
from collections import Counter

import pytest

from conftest import keys_of


def sources_of(lines):
    return [source for line in lines for source in line["sources"]]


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
