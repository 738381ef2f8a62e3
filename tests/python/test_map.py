"""`Client.map`: its results, its ranks, and how it goes on after a failure."""

import contextlib
import functools
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier
from conftest import wait_until
from croupier import Field
from croupier._mapping import worker
from croupier._mapping.code import code_hash
from croupier._mapping.draft import Draft
from croupier.errors import AlreadyExistsError, FailedPreconditionError, InvalidArgumentError

from .helpers import script, started

COUNT = 100
KEYS = np.arange(COUNT)[::-1] * 3

# It prints each batch's first position, and stops for good at the one that it is given.
JOB = """
    import sys
    import croupier
    from croupier._mapping import worker

    def double(batch):
        print(batch.position, flush=True)
        if batch.position == int(sys.argv[1]):
            sys.stdin.read()
        return {"y": [[value] * (value % 3) for value in batch.x.tolist()]}

    worker.STORE_SECONDS = 0
    croupier.Client().map("d", "a", double, batch_size=10, patience=float(sys.argv[2]))
"""


@pytest.fixture(autouse=True)
def source(client):
    fields = {"x": np.arange(COUNT, dtype=np.int32), "text": [f"t{n}" for n in range(COUNT)]}
    client.append("d", fields, keys=KEYS, labels=["a", "b"] * (COUNT // 2), partition_samples=16)


@pytest.fixture
def eager(monkeypatch):
    """Makes map store each batch by itself."""
    monkeypatch.setattr(worker, "STORE_SECONDS", 0)


def names(client):
    return [source.name for source in client.list()]


def double(batch):
    return {"y": batch.x * 2}


class Scaled:
    """A function whose results depend on its state, and which may fail at a position."""

    def __init__(self, factor, fails_at=None):
        self.factor, self.fails_at, self.positions = factor, fails_at, []

    def __call__(self, batch):
        if batch.position == self.fails_at:
            raise ZeroDivisionError
        self.positions.append(batch.position)
        return {"y": batch.x * self.factor}


def broken_off(client, **options):
    with pytest.raises(ZeroDivisionError) as raised:
        client.map("d", "a", Scaled(2.0, fails_at=40), batch_size=10, **options)
    return raised.value


def rank(number, world_size, stops_at=-1, patience=600):
    environment = {**os.environ, "RANK": str(number), "WORLD_SIZE": str(world_size)}
    return started(script(JOB, stops_at, patience), env=environment)


def positions_of(process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return [*map(int, output.split())], errors


def check_job(client):
    assert client.get("a", KEYS).y.tolist() == [[n] * (n % 3) for n in range(COUNT)]
    assert names(client) == ["a", "d"]


def test_results_become_fields_labels_and_weights(client, eager):
    buffer = np.zeros((7, 2), np.float32)

    def function(batch):
        assert [*batch.fields] == ["x"]
        buffer[: len(batch)] = batch.x[:, None]
        return {
            "x": (batch.x + 1).tolist(),
            "pair": buffer[: len(batch)],
            "tokens": [np.ones(1 + n // 50, np.uint16) for n in batch.x],
            "late": [None if n > 90 else str(n) for n in batch.x],
            "class": ["b" if n < 3 else "a" for n in batch.x],
            "w": batch.x / 2,
        }

    made = client.map("d", "a", function, ["x"], batch_size=7, labels="class", weights="w")
    assert {name: str(field) for name, field in made.fields.items()} == {
        "x": "int32",
        "text": "text",
        "pair": "float32[2]",
        "tokens": "uint16[*]",
        "late": "nullable text",
    }
    got, numbers = client.get("a", KEYS), np.arange(COUNT)
    assert np.array_equal(got.x, numbers + 1) and np.array_equal(got.pair[:, 1], numbers)
    assert np.array_equal(got.tokens.lengths, 1 + numbers // 50)
    assert np.array_equal(got.labels, numbers < 3) and np.array_equal(got.weights, numbers / 2)
    assert got.late[90:92] == ["90", None]
    assert names(client) == ["a", "d"]


def test_a_function_may_fill_the_same_array_again(client):
    buffer = np.zeros(10)

    def function(batch):
        buffer[:] = batch.x
        return {"y": buffer}

    client.map("d", "a", function, batch_size=10)
    assert client.get("a", KEYS).y.tolist() == [*range(COUNT)]


def test_selections_and_annotations_are_mapped(client):
    client.select("d", "few", where="x < 3")
    client.select("few", "s", balance="label", repeat=True, limit=8)
    client.map("s", "a", double, batch_size=3)
    client.map("a", "b", lambda batch: {"y": batch.y + 1})
    (batch,) = croupier.Loader("b", 100, tail="exact")
    assert len(batch) == 8 and np.array_equal(batch.y, batch.x * 2 + 1)


def test_linked_files_are_mapped(start_server, tmp_path):
    (tmp_path / "files").mkdir()
    pq.write_table(pa.table({"x": range(50)}), tmp_path / "files/t.parquet", row_group_size=8)
    client = croupier.Client(start_server("--link-root", tmp_path / "files", data="other").address)
    client.link("d", tmp_path / "files/t.parquet")
    client.map("d", "a", double, batch_size=7)
    assert client.get("a", range(50)).y.tolist() == [*range(0, 100, 2)]


def test_faulty_results_are_refused(client):
    for function, options, message in [
        (lambda batch: {"y": batch.x[1:]}, {}, "9 rows of 'y' for 10 samples"),
        (lambda batch: {"y": 1}, {}, "must have an entry for each sample"),
        (lambda batch: {}, {}, "at least one"),
        (lambda batch: {"label": batch.x}, {}, "in labels= if it has the labels"),
        (lambda batch: {"x": batch.x + 0.5}, {}, f'key {KEYS[0]}, column "x"'),
        (double, {"labels": "z"}, "none of the function's columns"),
        (double, {"version": "a/b"}, "version"),
        (lambda batch: {f"y{batch.position}": batch.x}, {}, "the same ones"),
    ]:
        with pytest.raises(InvalidArgumentError, match=message):
            client.map("d", "a", function, batch_size=10, **options)
    with pytest.raises(TypeError, match="dict of columns"):
        client.map("d", "b", lambda batch: batch.x)
    client.mix("m", {"d": 1}, samples=10)
    with pytest.raises(FailedPreconditionError, match="mixture"):
        client.map("m", "b", double)


def test_the_first_results_settle_a_type_unless_it_is_stated(client, eager):
    def function(batch):
        return {"y": [n if n < 50 else n + 0.5 for n in batch.x.tolist()]}

    with pytest.raises(InvalidArgumentError, match=f"key {KEYS[50]}, .* unless types="):
        client.map("d", "a", function, batch_size=10)
    client.map("d", "b", function, batch_size=10, types={"y": Field("float64")})
    assert client.get("b", KEYS[49:51]).y.tolist() == [49, 50.5]


def test_labels_cannot_change_from_names_to_numbers(client, eager):
    def function(batch):
        return {"y": [0 if batch.position else "b"] * len(batch)}

    with pytest.raises(FailedPreconditionError, match="labels"):
        client.map("d", "a", function, batch_size=50, labels="y")


def test_it_goes_on_after_an_exception_at_another_batch_size(client, capsys):
    assert f"keys {KEYS[40]}, {KEYS[41]}" in broken_off(client).__notes__[0]
    function = Scaled(2.0)
    client.map("d", "a", function, batch_size=32)
    assert function.positions == [0, 40, 64, 96]
    assert "40 of the 100 samples of 'a' are done" in capsys.readouterr().err
    assert client.get("a", KEYS).y.tolist() == [*range(0, 200, 2)]


def test_other_work_does_not_go_on_in_a_draft(client):
    broken_off(client)
    (draft,) = set(names(client)) - {"d"}
    for function, fields, message in [
        (double, None, "another function"),
        (Scaled(3.0), None, "other results"),
        (Scaled(2.0), ["x"], "other fields"),
    ]:
        with pytest.raises(FailedPreconditionError, match=f"{message}.*client.delete"):
            client.map("d", "a", function, fields)
    client.map("d", "a", Scaled(3.0), version=draft.rpartition("-")[2])
    assert client.get("a", KEYS[39:41]).y.tolist() == [78, 120]


def test_a_draft_of_a_source_that_has_changed_is_refused(client):
    broken_off(client)
    client.append("d", {"x": [1], "text": [""]}, keys=[1], labels=["a"])
    with pytest.raises(FailedPreconditionError, match="before it changed"):
        client.map("d", "a", Scaled(2.0))


def test_a_random_function_goes_on_and_says_so(client, capsys):
    random, fails = np.random.default_rng(0), [40]

    def function(batch):
        if batch.position in fails:
            raise ZeroDivisionError(fails.pop())
        return {"y": random.random(len(batch))}

    with pytest.raises(ZeroDivisionError):
        client.map("d", "a", function, batch_size=10)
    client.map("d", "a", function, batch_size=10)
    assert "the function is random" in capsys.readouterr().err


def test_the_hash_follows_the_code():
    def scaled(batch, factor=2, device="cpu"):
        return double(batch), factor, device

    hashes = [
        code_hash(function)
        for function in (
            lambda batch: batch.x + 1,
            lambda batch: batch.x + 2,
            lambda batch: batch.y + 1,
            scaled,
            functools.partial(scaled, factor=3),
            functools.partial(scaled, factor=4),
        )
    ]
    assert len(set(hashes)) == len(hashes)
    assert code_hash(lambda batch: batch.x + 1) == hashes[0]
    assert code_hash(functools.partial(scaled, factor=3, device="cuda:1")) == hashes[4]


def test_a_second_call_needs_exist_ok_and_the_same_work(client):
    made = client.map("d", "a", Scaled(2))
    assert client.map("d", "a", Scaled(2), exist_ok=True) == made
    assert client.map("d", "a", Scaled(2), rank=1, world_size=2) == made
    for function, exist_ok in [(Scaled(2), False), (Scaled(3), True), (double, True)]:
        with pytest.raises(AlreadyExistsError):
            client.map("d", "a", function, exist_ok=exist_ok)
    with pytest.raises(AlreadyExistsError):
        client.map("d", "d", double, exist_ok=True)


def test_a_draft_that_outlived_its_annotation_is_deleted(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Draft, "delete", lambda _: None)
        client.map("d", "a", double)
    assert len(names(client)) == 3
    client.map("d", "a", double)
    assert names(client) == ["a", "d"]


def test_samples_that_are_appended_meanwhile_are_mapped_too(client):
    def function(batch):
        if batch.position == 0:
            client.append("d", {"x": [500], "text": [""]}, keys=[1], labels=["a"])
        return double(batch)

    assert client.map("d", "a", function, batch_size=30).samples == COUNT + 1
    assert client.get("a", [1]).y.tolist() == [1000]


def test_a_source_that_is_replaced_meanwhile_is_refused(client):
    def function(batch):
        results = {"y": batch.x * 2}
        client.delete("d")
        client.append("d", {"x": np.ones(COUNT, np.int32)})
        return results

    with pytest.raises(FailedPreconditionError, match="replaced"):
        client.map("d", "a", function)


def test_a_slow_rank_finds_that_its_share_is_done(client, eager):
    def function(batch):
        if overtakers:
            client.map("d", "a", function, **overtakers.pop(), **options)
        return double(batch)

    overtakers = [{"rank": 1}]
    options = {"batch_size": 10, "world_size": 2, "patience": 0}
    client.map("d", "a", function, rank=0, **options)
    assert client.get("a", KEYS).y.tolist() == [*range(0, 200, 2)]
    assert names(client) == ["a", "d"]


def test_results_that_another_process_has_stored_are_dropped(client):
    def function(batch):
        if rivals:
            with contextlib.suppress(ZeroDivisionError):
                client.map("d", "a", rivals.pop(), batch_size=7, version="1")
        return double(batch)

    rivals = [Scaled(2, fails_at=35)]
    client.map("d", "a", function, batch_size=10, version="1")
    assert client.get("a", KEYS).y.tolist() == [*range(0, 200, 2)]


def test_hosts_with_servers_of_their_own_are_refused(home, monkeypatch):
    for name, value in {"RANK": "0", "WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    client = croupier.Client("local")
    client.append("d", {"x": [1, 2]})
    with pytest.raises(FailedPreconditionError, match="each host"):
        client.map("d", "a", double)
    assert client.map("d", "a", double, rank=0, world_size=1).samples == 2


def test_two_ranks_go_on_after_a_kill(client):
    with rank(0, 1, stops_at=40) as process:
        wait_until(lambda: process.stdout.readline() == "40\n")
        process.kill()
    with rank(0, 2) as first, rank(1, 2) as second:
        (even, said), (odd, _) = positions_of(first), positions_of(second)
    assert (even, odd) == ([0, 40, 60, 80], [0, 50, 70, 90])
    assert "samples of 'a' are done" in said
    check_job(client)


def test_a_rank_takes_over_from_one_that_was_killed(client):
    with rank(1, 2, stops_at=50) as lost:
        wait_until(lambda: lost.stdout.readline() == "50\n")
        with rank(0, 2, patience=0.2) as survivor:
            lost.kill()
            positions, said = positions_of(survivor)
    assert positions[1:6] == [0, 20, 40, 60, 80] and sorted(positions[6:]) == [50, 70, 90]
    assert "rank 0 takes over" in said
    check_job(client)


def test_a_masked_array_passes_nulls_on(client):
    client.append("n", {"q": [1.0, 2.0, None, 4.0]})
    client.map("n", "a", lambda b: {"r": np.ma.array(2 * b["q"], mask=b.nulls["q"])}, batch_size=2)
    assert client.get("a", range(4)).nulls["r"].tolist() == [False, False, True, False]
