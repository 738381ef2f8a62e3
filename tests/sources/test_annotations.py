"""Annotations on the server: their values, their cursors, and what a crash leaves of them."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier
from conftest import wait_until

TYPES = {
    "text": pa.string(),
    "tokens": pa.list_(pa.int32()),
    "x": pa.int64(),
    "note": pa.string(),
    "score": pa.float32(),
    "more": pa.list_(pa.int32()),
}
NULLABLE = {
    pa.string(): croupier.Field("text", nullable=True),
    pa.list_(pa.int32()): croupier.Field("int32", (None,), nullable=True),
    pa.int64(): croupier.Field("int64", nullable=True),
    pa.float32(): croupier.Field("float32", nullable=True),
}


@pytest.fixture
def server(start_server, tmp_path):
    (tmp_path / "files").mkdir()
    return start_server("--link-root", tmp_path / "files", "--backup-dir", tmp_path / "backups")


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setenv("CROUPIER_SERVER", server.address)
    return croupier.Client()


@pytest.fixture(params=["ingested", "linked"])
def add(request, client, tmp_path):
    """Adds rows to the dataset `d`, in partitions of about 16."""
    paths = (tmp_path / f"files/{number}.parquet" for number in itertools.count())

    def add(keys, chance=None):
        chance = chance or random.Random(0)
        rows = [
            {"key": key, "label": key % 5}
            | {name: value_of(name, chance) for name in ("text", "tokens", "x")}
            for key in keys
        ]
        table, roles = table_of(rows), {"keys": "key", "labels": "label"}
        if request.param == "ingested":
            client.append("d", table, partition_samples=16, **roles)
        else:
            pq.write_table(table, path := next(paths), row_group_size=16)
            client.link("d", path, **roles)
        return rows

    return add


def value_of(name, chance):
    kind = TYPES.get(name)
    if kind == pa.string():
        return "é" * chance.randrange(4) + "x" * chance.choice([0, 3, 9000])
    if kind == pa.list_(pa.int32()):
        return [chance.randrange(99) for _ in range(chance.randrange(9))]
    return chance.randrange(9) / 2 if name in ("score", "weight") else chance.randrange(5)


def table_of(rows):
    return pa.table(
        {name: pa.array([row[name] for row in rows], TYPES.get(name)) for name in rows[0]}
    )


def rows_of(samples):
    columns = {"key": samples.keys, "label": samples.labels, "weight": samples.weights}
    columns = {name: each.tolist() for name, each in columns.items() if each is not None}
    for name, values in samples.fields.items():
        nulls = samples.nulls.get(name, [False] * len(samples))
        columns[name] = [
            None if null else value if isinstance(value, str) else value.tolist()
            for value, null in zip(values, nulls, strict=True)
        ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def epoch(source, batch_size=7, **options):
    return [
        row for batch in croupier.Loader(source, batch_size, **options) for row in rows_of(batch)
    ]


def keys_of(batches):
    return [key for batch in batches for key in batch.keys.tolist()]


def state_after(source, steps, **options):
    """Returns the state after some steps, and the keys of the epoch's other steps."""
    loader = croupier.Loader(source, 4, **options)
    batches = iter(loader)
    for _ in range(steps):
        next(batches)
    return loader.state_dict(), keys_of(batches)


def resumed(source, state, **options):
    loader = croupier.Loader(source, 4, **options)
    loader.load_state_dict(state)
    return loader


def annotate_at_random(client, parent, name, rows, chance):
    keys = sorted({row["key"] for row in rows})
    keys = chance.sample(keys, chance.choice([1, min(len(keys), 5), len(keys) // 2 + 1, len(keys)]))
    columns = chance.sample([*TYPES, "label", "weight"], chance.randint(1, 4))
    new = {key: {"key": key} | {each: value_of(each, chance) for each in columns} for key in keys}
    for row in list(new.values())[1:] if chance.random() < 0.4 else ():
        row.update({each: None for each in columns if each in TYPES and chance.random() < 0.2})
    roles = {f"{each}s": each for each in ("key", "label", "weight") if each in new[keys[0]]}
    types = {each: NULLABLE[TYPES[each]] for each in columns if each in TYPES}
    client.annotate(parent, name, table_of(list(new.values())), types=types, **roles)
    absent = {each: 1 if each == "weight" else None for each in columns}
    return [absent | row | new.get(row["key"], {}) for row in rows]


@pytest.mark.parametrize("seed", range(3))
def test_stacks_of_annotations_and_selections_equal_a_model(server, client, add, seed):
    chance = random.Random(seed)
    model = {"d": add(chance.sample(range(1000), 150), chance)}
    orders = {}
    for name in map(str, range(10)):
        parent = chance.choice(list(model)[-3:])
        rows = model[parent]
        if chance.random() < 0.25:
            kept = {row["key"] for row in chance.sample(rows, len(rows) * 2 // 3 + 1)}
            client.select(parent, name, keys=list(kept))
            model[name] = [row for row in rows if row["key"] in kept]
        else:
            model[name] = annotate_at_random(client, parent, name, rows, chance)
            orders[name] = [row["key"] for row in epoch(parent, seed=seed, window=3)]
    # What was made keeps its length while the dataset grows.
    model["d"] += add(range(1000, 1020), chance)

    for _ in range(2):
        for name, rows in model.items():
            assert epoch(name, shuffle=False) == rows
            by_key = {row["key"]: row for row in rows}
            some = chance.choices(list(by_key), k=20)
            assert rows_of(client.get(name, some)) == [by_key[key] for key in some]
            if name in orders:
                assert epoch(name, seed=seed, window=3) == [by_key[key] for key in orders[name]]
        server.crash()
    assert server.run("verify").count("sound") == len(model)


def test_a_job_resumes_on_fixed_labels_and_its_history_has_both(client, add):
    add(range(100))
    before = croupier.Loader("d", 4, run="job")
    taken = keys_of(itertools.islice(before, 10))
    state = before.state_dict()
    del before
    client.annotate("d", "once", keys=range(0, 100, 2), labels=[7] * 50)
    client.annotate("once", "twice", keys=range(1, 100, 2), labels=[8] * 50)

    batches = list(loader := resumed("twice", state, run="job"))
    assert taken + keys_of(batches) == keys_of(croupier.Loader("d", 4))
    assert all(batch.labels.tolist() == (7 + batch.keys % 2).tolist() for batch in batches)
    assert len(keys_of(loader)) == 100

    legs = [(leg.kind, leg.source, leg.global_step) for leg in client.history("job")]
    assert legs[:3] == [("start", "d", 0), ("annotate", "twice", 10), ("epoch", "twice", 25)]
    (old,), (new,) = client.replay("job", 9), client.replay("job", 10)
    assert old.labels.tolist() == (old.keys % 5).tolist()
    assert rows_of(new) == rows_of(batches[0])
    assert len(client.explain_run("job", taken[0])) == 2

    # Neither the run nor its later states go back to the old labels unnoticed.
    with pytest.raises(croupier.FailedPreconditionError, match='has the source "twice"'):
        next(iter(resumed("d", state, run="job")))
    with pytest.raises(croupier.FailedPreconditionError, match="another source"):
        next(iter(resumed("once", loader.state_dict())))


def test_it_accepts_a_cursor_from_before_its_parent_grew_but_not_from_after(client, add):
    add(range(40))
    early, rest = state_after("d", 3)
    add(range(40, 70))
    client.annotate("d", "a", keys=[1, 60], labels=[9, 9])
    add(range(70, 80))
    assert keys_of(resumed("a", early)) == rest
    with pytest.raises(croupier.FailedPreconditionError, match="another source"):
        next(iter(resumed("a", state_after("d", 3)[0])))
    with pytest.raises(croupier.NotFoundError, match="no key 75"):
        client.annotate("a", "b", keys=[75], labels=[1])


def test_what_is_made_of_it_accepts_cursors_exactly_where_the_order_is_the_same(client, add):
    rows = add(range(100))
    same = [[1] * len(rows[key]["tokens"]) for key in range(50)]
    client.annotate("d", "same", table_of([{"tokens": one} for one in same]), keys=range(50))
    longer = table_of([{"tokens": [*rows[3]["tokens"], 5]}])
    client.annotate("d", "other", longer, keys=[3], labels=[4])
    makers = {
        "selection": lambda source, name: client.select(source, name, labels=[0, 3]),
        "packs": lambda source, name: client.pack(source, name, field="tokens", length=8),
        "buckets": lambda source, name: client.bucket(source, name, field="tokens", budget=20),
    }
    # The sizes of variable fields decide which samples are sorted together into buckets.
    client.annotate("d", "fixed", {"score": [0.5]}, keys=[1], labels=[2])
    for kind, make in makers.items():
        make("fixed" if kind == "buckets" else "same", f"{kind} of same")
        for source in ("d", "other"):
            make(source, f"{kind} of {source}")
        state, rest = state_after(f"{kind} of d", 2)
        assert keys_of(resumed(f"{kind} of same", state)) == rest
        with pytest.raises(croupier.FailedPreconditionError, match="another source"):
            next(iter(resumed(f"{kind} of other", state)))
    tokens = [client.describe(f"packs of {each}").packing.tokens for each in ("d", "other")]
    assert tokens[1] == tokens[0] + 1
    with pytest.raises(croupier.FailedPreconditionError, match="and then pack the annotation"):
        client.annotate("packs of d", "no", keys=[0], weights=[1])


def test_replay_refuses_a_step_whose_source_was_made_again_with_other_values(client, add):
    add(range(40))
    client.select("d", "train", split=(0, 0.8))
    list(croupier.Loader("train", 4, run="job"))
    client.delete("train")
    client.annotate("d", "fixed", keys=range(40), labels=[9] * 40)
    client.select("fixed", "train", split=(0, 0.8))
    with pytest.raises(croupier.FailedPreconditionError, match="made again with other values"):
        client.replay("job", 2)


def test_an_epoch_that_is_under_way_does_not_move_to_other_values(server, client, start_server):
    other = start_server(data="other")
    for each in (client, croupier.Client(other.address)):
        each.append("d", np.zeros((4000, 16384), np.uint8), labels=[0] * 4000)
    client.select("d", "train", ratio=0.9)
    each.annotate("d", "fixed", keys=range(4000), labels=[1] * 4000)
    each.select("fixed", "train", ratio=0.9)
    other.stop()
    batches = iter(croupier.Loader("train", 4, transport="grpc"))
    next(batches)
    server.data = other.data
    server.crash()
    with pytest.raises(croupier.FailedPreconditionError, match="other values than when"):
        assert not any(batch.labels.any() for batch in batches)


def test_labels_keep_their_classes(client):
    client.append("d", labels=["cat", "dog", "cat"])
    client.annotate("d", "by name", keys=[0], labels=["dog"])
    client.annotate("d", "by number", keys=[0], labels=[1])
    assert client.describe("by name").identity == client.describe("by number").identity
    with pytest.warns(UserWarning, match='no label "Dog", so the annotation has 3 classes'):
        client.annotate("d", "new", keys=[2], labels=["Dog"])
    client.append("d", labels=["bird"])
    client.mix("m", {"new": 3, "d": 4}, samples=7)
    names = client.describe("m").label_names
    found = [names[row["label"]] for row in epoch("m")]
    assert sorted(found) == ["Dog", "bird", "cat", "cat", "cat", "dog", "dog"]
    with pytest.raises(croupier.InvalidArgumentError, match="none with the number 2"):
        client.annotate("by name", "no", keys=[0], labels=[2])


def test_a_repeated_sample_gets_the_value_each_time(client):
    client.append("d", labels=[0] * 30 + [1] * 2, partition_samples=8)
    client.select("d", "even", balance="label", repeat=True)
    client.annotate("even", "a", keys=[30], weights=[0.5])
    weights = [row["weight"] for row in epoch("a") if row["key"] >= 30]
    assert sorted(weights) == [0.5] * 15 + [1] * 15


def test_only_the_same_values_are_the_same_annotation(client, add):
    add(range(40))
    first = client.annotate("d", "a", keys=[3, 30], labels=[1, 2])
    assert client.annotate("d", "a", keys=[30, 3, 30], labels=[2, 1, 2], exist_ok=True) == first
    for options in ({"labels": [1, 2]}, {"labels": [1, 3], "exist_ok": True}):
        with pytest.raises(croupier.AlreadyExistsError):
            client.annotate("d", "a", keys=[3, 30], **options)
    with pytest.raises(croupier.InvalidArgumentError, match="key 3 is listed twice"):
        client.annotate("d", "b", keys=[3, 30, 3], labels=[1, 2, 0])
    with pytest.raises(croupier.FailedPreconditionError, match='in use by annotation "a"'):
        client.delete("d")
    client.delete("d", force=True)
    assert client.list() == []


@pytest.mark.parametrize("retry_timeout", [0, 60])
def test_a_kill_leaves_all_of_it_or_none(server, client, retry_timeout):
    client.append("d", range(4000))
    client.annotate("d", "small", keys=[5], weights=[2])
    keys = np.random.default_rng(0).permutation(4000)
    arguments = ("small", "large", {"v": keys.repeat(2048).reshape(4000, -1)})
    staging = server.data / "rocksdb/staging"
    with ThreadPoolExecutor() as pool:
        caller = croupier.Client(retry_timeout=retry_timeout)
        call = pool.submit(caller.annotate, *arguments, keys=keys)
        wait_until(lambda: list(staging.iterdir()) or call.done())
        server.crash()
        assert call.exception() is None or retry_timeout == 0
    # This fails if the name stands for only a part of the values.
    client.annotate(*arguments, keys=keys, exist_ok=True)
    server.crash()
    assert not list(staging.iterdir())
    for batch in croupier.Loader("large", 500):
        assert (batch["v"] == batch.keys[:, None]).all()
        assert batch.weights.tolist() == (1 + (batch.keys == 5)).tolist()
