"""`croupier stream` and the other commands that read."""

import json
import re
import shlex
import subprocess

import pytest

from conftest import keys_of

pytestmark = pytest.mark.usefixtures("each_transport")


@pytest.fixture
def ten(server):
    server.run("ingest", "d", "--range", 10, "--partition-samples", 3)
    return server


def test_a_line_has_the_documented_keys(ten, write):
    assert list(ten.stream("d", "--batch-size", 4)[0]) == [
        *("epoch", "step", "global_step", "keys", "padding", "cursor")
    ]
    ten.run("ingest", "t", write("t.csv", "y,x\n7,1\n"), "--label-column", "y")
    (line,) = ten.stream("t", "--batch-size", 4)
    assert list(line) == ["epoch", "step", "global_step", "keys", "labels", "padding", "cursor"]
    assert line["labels"] == [7]


def test_a_cursor_resumes_with_its_own_settings_into_the_next_epoch(ten):
    flags = ("d", "--batch-size", 3, "--seed", 5, "--window", 2)
    lines = ten.stream(*flags)
    assert ten.stream("d", "--batch-size", 3, "--cursor", lines[1]["cursor"]) == lines[2:]
    following = ten.stream("d", "--batch-size", 3, "--cursor", lines[-1]["cursor"])
    assert following == ten.stream(*flags, "--epoch", 1)
    assert [(line["step"], line["global_step"]) for line in following[:2]] == [(0, 4), (1, 5)]


def test_position_workers_and_max_steps(ten):
    flags = ("d", "--batch-size", 2, "--no-shuffle", "--position", 3)
    lines = ten.stream(*flags, "--workers", 2, "--worker", 1)
    assert [(line["step"], line["keys"]) for line in lines] == [(2, [5, 6]), (4, [9])]
    assert len(ten.stream(*flags, "--workers", 2, "--max-steps", 1)) == 1
    assert ten.stream(*flags, "--max-steps", 0) == []
    assert ten.stream(*flags, "--workers", 9, "--worker", 8) == []


def test_an_empty_exact_batch_prints_a_line(ten):
    flags = ("--world-size", 3, "--rank", 2, "--tail", "exact")
    assert [len(line["keys"]) for line in ten.stream("d", "--batch-size", 3, *flags)] == [3, 0]


def test_launcher_variables_do_not_change_the_defaults(ten, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert sorted(keys_of(ten.stream("d", "--batch-size", "010"))) == list(range(10))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("d --batch-size 0", ["batch size 0", "INVALID_ARGUMENT"]),
        ("d --batch-size 2 --world-size 2 --rank 2", ["rank 2", "world size is 2"]),
        ("d --batch-size 2 --workers 2 --worker -1", ["worker -1"]),
        ("d --batch-size 2 --window 0", ["window 0"]),
        ("d --batch-size 2 --seed -1", ["--seed"]),
        ("d --batch-size 2 --tail all", ["--tail", "whole"]),
        ("d --batch-size 2 --position 11", ["position 11", "OUT_OF_RANGE"]),
        ("d --batch-size 2 --cursor cr1AAAAAAAA", ["cursor is damaged"]),
        ("d --batch-size 11 --tail whole", ["no steps", "FAILED_PRECONDITION"]),
        ("d --batch-size 2 --cursor ''", ["--cursor", "empty"]),
        ("d --batch-size 2 --follow", ["--run"]),
        ("d --batch-size 2 --field x", ['no field "x"']),
        ("nope --batch-size 2", ['"nope"', "NOT_FOUND"]),
        ("x" * 256 + " --batch-size 2", ["too long", "255"]),
    ],
)
def test_bad_input_names_its_cause(ten, flags, words):
    message = ten.fails("stream", *shlex.split(flags))
    assert all(word in message for word in words), message
    assert ten.describe("d")["samples"] == 10


def test_a_cursor_is_refused_elsewhere_with_both_values(ten):
    flags = ("--batch-size", 2, "--cursor", ten.stream("d", "--batch-size", 2)[0]["cursor"])
    ten.run("ingest", "other", "--range", 10)
    message = ten.fails("stream", "other", *flags)
    assert ten.describe("d")["identity"] in message
    assert ten.describe("other")["identity"] in message
    assert "seed 9, but the cursor has seed 0" in ten.fails("stream", "d", *flags, "--seed", 9)


def test_a_huge_range_takes_no_space(server):
    server.run("ingest", "d", "--range", 10**15)
    assert server.describe("d")["samples"] == 10**15
    (line,) = server.stream("d", "--batch-size", 5, "--position", 10**15 - 5)
    assert len(set(line["keys"])) == 5
    assert json.loads(server.run("get", "d", 10**15 - 1)) == {"keys": [10**15 - 1]}


def test_names_stay_text(server, tmp_path):
    names = ["../up", "a b/ü", '"; rm']
    for name in names:
        server.run("ingest", name, "--range", 1)
        server.stream(name, "--batch-size", 1, "--run", name)
    assert server.names() == sorted(names)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    for name in names:
        assert name in server.run("list") and name in server.run("runs")
        server.run("delete", name)
        server.run("delete", "--run", name)
    assert server.names() == []


@pytest.mark.parametrize(("ranks", "frames"), [(1, [1, 6]), (2048, [1, 2, 2, 2]), (8192, [1] * 7)])
def test_the_ranks_of_a_large_job_get_fewer_batches_ahead(server, ranks, frames):
    server.run("ingest", "many", "--range", 10**9)
    request = json.dumps(
        {"source": "many", "batch_size": 1024, "world_size": ranks, "max_steps": 7}
    )
    command = [
        "grpcurl",
        "-plaintext",
        "-d",
        request,
        server.address,
        "croupier.v1.Croupier/Stream",
    ]
    printed = subprocess.check_output(command, text=True)
    assert [*map(int, re.findall(r'"batches": "(\d+)"', printed))] == frames
