"""`croupier explain`, `history`, `replay` and `skip`, and the flags for parallel models."""

import json

import pytest

from conftest import wait_until


@pytest.fixture(autouse=True)
def dataset(server):
    server.run("ingest", "d", "--range", 50, "--partition-samples", 7)


def ask(server, *command):
    return json.loads(server.run(*command, "--json"))


def replay(server, *flags):
    return [json.loads(line) for line in server.run("replay", "job", *flags).splitlines()]


def run_job(server, ranks, batch_size, *flags):
    """Returns the line that each rank prints, by step."""
    job = ("d", "--run", "job", "--world-size", ranks, "--batch-size", batch_size, *flags)
    lines = [
        [{"rank": rank} | line for line in server.stream(*job, "--rank", rank)]
        for rank in range(ranks)
    ]
    return {step[0]["global_step"]: list(step) for step in zip(*lines, strict=True)}


@pytest.mark.parametrize("tail", ["pad", "drop", "exact", "whole"])
def test_explain_gives_each_keys_real_place(server, tail):
    job = ("d", "--batch-size", 5, "--world-size", 3, "--seed", 4, "--epoch", 2, "--tail", tail)
    places = {}
    for rank in range(3):
        for line in server.stream(*job, "--window", 2, "--rank", rank):
            real = line["keys"][: len(line["keys"]) - line["padding"]]
            places |= {key: (line["step"], rank) for key in real}
    [whole] = server.stream("d", "--batch-size", 50, "--seed", 4, "--epoch", 2, "--window", 2)
    for position in (0, 16, 44, 45, 47, 48, 49):
        key = whole["keys"][position]
        found = ask(server, "explain", *job, "--window", 2, "--key", key)
        assert found["position"] == position
        assert (found["step"], found["rank"]) == places.get(key, (None, None))
    assert "no key 50" in server.fails("explain", *job, "--key", 50)


def test_a_run_goes_back_jumps_and_goes_on_at_another_topology(server):
    before = run_job(server, 2, 3, "--max-steps", 6)
    skip = ("skip", "d", "--run", "job", "--batch-size", 3, "--world-size", 2, "--steps", 2)
    cursors = {server.run(*skip, "--cursor", before[2][0]["cursor"]).strip() for _ in range(2)}
    assert cursors == {before[4][0]["cursor"]}
    after = run_job(server, 3, 2, "--cursor", *cursors)
    after |= run_job(server, 3, 2, "--cursor", after[8][0]["cursor"], "--max-steps", 2)
    server.crash()

    columns = ("kind", "global_step", "steps", "world_size")
    assert [tuple(leg[name] for name in columns) for leg in ask(server, "history", "job")] == [
        ("start", 0, 6, 2),
        ("skip", 3, 2, 2),
        ("resume", 5, 4, 3),
        ("epoch", 9, 2, 3),
    ]
    for step, lines in (before | after).items():
        assert replay(server, "--step", step) == lines
    assert replay(server, "--step", 5, "--leg", 0, "--rank", 1) == before[5][1:]
    assert "has not dealt step 11" in server.fails("replay", "job", "--step", 11)
    assert "rank 3" in server.fails("replay", "job", "--step", 6, "--rank", 3)

    # The first sample of the order is padding in the last step too.
    key = before[0][0]["keys"][0]
    found = ask(server, "explain", "d", "--run", "job", "--key", key)["occurrences"]
    assert [(one["global_step"], one["rank"], one["padding"]) for one in found][:2] == [
        (0, 0, False),
        (8, 2, True),
    ]
    assert "PADDING" in server.run("explain", "--run", "job", "--key", key)
    assert "no key 50" in server.fails("explain", "--run", "job", "--key", 50)
    assert 'has the source "d"' in server.fails("explain", "e", "--run", "job", "--key", 1)
    assert "excludes" in server.fails("explain", "--run", "job", "--key", 1, "--seed", 1)

    server.run("skip", "d", "--run", "job", "--batch-size", 5, "--epoch", 3, "--steps", 25)
    assert "jumped over step 40" in server.fails("replay", "job", "--step", 40)
    server.run("delete", "--run", "job")
    assert "not found" in server.fails("history", "job")
    run_job(server, 1, 50)
    assert len(ask(server, "history", "job")) == 1


def test_a_resume_fills_in_what_a_killed_job_did_not_report(server):
    server.run("ingest", "long", "--range", 10**7)
    job = ("long", "--run", "job", "--batch-size", 10)
    with server.spawn("stream", *job) as killed:
        lines = [json.loads(killed.stdout.readline()) for _ in range(5)]
        wait_until(lambda: ask(server, "history", "job"))
        killed.kill()
    assert replay(server, "--step", 4)[0]["keys"] == lines[4]["keys"]
    server.stream(*job, "--world-size", 2, "--cursor", lines[4]["cursor"], "--max-steps", 1)
    [found] = ask(server, "explain", "--run", "job", "--key", lines[4]["keys"][0])["occurrences"]
    assert (found["global_step"], found["leg"]) == (4, 0)


def test_ranks_of_one_model_get_the_same_batches(server):
    job = ("d", "--batch-size", 4, "--world-size")
    plain = [server.stream(*job, 2, "--rank", rank) for rank in range(2)]
    model = ("--replication", 2, "--outer-replication", 2)
    for rank, like in enumerate([0, 0, 1, 1, 0, 0, 1, 1]):
        assert server.stream(*job, 8, "--rank", rank, *model) == plain[like]
    assert "no multiple" in server.fails("stream", *job, 6, *model)
