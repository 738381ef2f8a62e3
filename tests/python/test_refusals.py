"""A call that is refused changes nothing, and a call that is repeated gives its first outcome."""

import json

import numpy as np
import pytest

import croupier

from .rpc import refusal

NEW_DATA = json.dumps({"name": "NewDataStrategy"})
JOB = {"source": "d", "batch_size": 4, "run": "job"}
NEW_JOB = JOB | {"run": "new"}
TOLD = {"timestamps": [0, 0], "labels": [0, 0]}
ANNOTATION = {"source": "d", "name": "new", "schema": {"labels": "INTEGER_LABELS"}}
LABELLED = {"count": 1, "keys": [1], "labels": [1]}
UNKNOWN = [{"pipeline_id": 1, "trigger_id": 5}, {"pipeline_id": 2, "trigger_id": 5}]

# These calls have nothing to refuse on a primary.
NEVER = {
    *("Croupier.ListSources", "Croupier.ListRuns", "Croupier.GetStats", "Croupier.ListBackups"),
    *("Selector.ListPipelines", "seed_selector", "GetDatasetSize", "CheckAvailability"),
    "GetCurrentTimestamp",
}
# These are refused only for an unknown pipeline, when there is no template.
WITHOUT_TEMPLATE = (
    *("get_status_bar_scale", "get_available_labels", "get_selection_strategy", "uses_weights"),
)


def append(dataset, *samples, **schema):
    begin = {"dataset": dataset, "request_id": "id"} | ({"schema": schema} if schema else {})
    return [{"begin": begin}, *({"samples": one} for one in samples), {"commit": {}}]


# Each request goes as far into its call as it can before it is refused.
REFUSED = {
    "Croupier.CreateDataset": [{"dataset": "d"}, {"dataset": "pipeline:1"}],
    "Croupier.Append": [
        append("keys", {"count": 2, "keys": [500, 3]}),
        append("new", {"count": 2, "keys": [1, 1]}, timestamps=False),
        append("keys", {"count": 1, "keys": [500]})[:-1],
    ],
    "Croupier.DescribeSource": [{"source": "none"}],
    "Croupier.DeleteSource": [{"source": "d", "request_id": "id"}, {"source": "none"}],
    "Croupier.Get": [{"source": "d", "keys": [1, 99]}],
    "Croupier.Stream": [
        JOB | {"seed": 5, "epoch": 3},
        JOB | {"epoch": 3, "columns": {"fields": ["none"]}},
        NEW_JOB | {"batch_size": 99, "tail": "TAIL_WHOLE"},
        NEW_JOB | {"position": 99},
    ],
    "Croupier.DeleteRun": [{"run": "none", "request_id": "id"}, {"run": "job", "request_id": "\n"}],
    "Croupier.ReportProgress": [JOB | {"world_size": 2, "cursor": "damaged"}],
    "Croupier.ListRanks": [{"page_token": "damaged"}],
    "Croupier.Verify": [{"source": "d", "first_partition": 99}],
    "Croupier.CreateBackup": [{"keep": -1, "request_id": "id"}],
    "Links.Link": [
        {"dataset": "d", "paths": [b"/t.parquet"]},
        {"dataset": "new", "paths": [b"/t.parquet"], "request_id": "id"},
    ],
    "Replicas.ListFiles": [{"position": {"database": "another"}}],
    "Replicas.ReadFile": [
        {"session": "another", "kind": "LOG", "number": 4, "bytes": 1},
        {"number": 4, "bytes": 1},
        {"kind": "LOG", "number": 4, "bytes": 2**40},
        {"kind": "LOG", "number": 4, "bytes": 1, "offset": -1},
    ],
    "Curator.Annotate": [
        [ANNOTATION | {"samples": LABELLED, "more": True}, {"samples": LABELLED | {"keys": [99]}}],
        [ANNOTATION | {"samples": LABELLED, "more": True}, {"samples": LABELLED | {"labels": [2]}}],
        ANNOTATION | {"samples": LABELLED, "more": True},
        ANNOTATION | {"samples": LABELLED | {"more": True}},
        ANNOTATION | {"samples": LABELLED | {"keys": []}},
        ANNOTATION | {"samples": LABELLED, "source": "keys"},
        ANNOTATION | {"samples": LABELLED, "name": "s", "exist_ok": True},
        ANNOTATION | {"source": "m"},
        ANNOTATION | {"draft": "keys"},
        ANNOTATION | {"schema": {}},
        ANNOTATION | {"schema": {"labels": "NAMED_LABELS"}},
        ANNOTATION | {"schema": {"timestamps": True, "weights": True}},
        ANNOTATION | {"schema": {"fields": [{"name": "x", "kind": "TEXT"}]}},
    ],
    "Curator.FindKeys": [{"source": "d", "field": "x", "ids": ["a"]}],
    "Curator.DescribeValues": [{"source": "m"}, {"source": "d", "columns": {"fields": ["none"]}}],
    "History.Explain": [{"run": "job", "key": 99}, {"stream": NEW_JOB}],
    "History.ListLegs": [{"run": "none"}],
    "History.FindStep": [{"run": "job", "global_step": 99}],
    "History.Skip": [
        {"stream": NEW_JOB | {"follow": True}, "steps": 10**6},
        {"stream": NEW_JOB, "steps": 2**61},
        {"stream": NEW_JOB | {"source": "pipeline:1"}, "steps": 99},
    ],
    "History.Reweight": [{"source": "m", "cursor": "cr1", "carry_over": True}],
    "History.DescribeCursor": [{"source": "m"}],
    "Selector.Pack": [
        {"source": "d", "name": "s", "fields": ["x"], "length": 4},
        {"source": "m", "name": "new", "fields": ["x"], "length": 4},
    ],
    "Selector.Bucket": [{"source": "d", "name": "new", "field": "x", "budget": 1}],
    "Selector.Select": [
        {"dataset": "d", "name": "new", "keys": [1, 99]},
        {"dataset": "d", "name": "s", "limit": 1},
        {"dataset": "d", "name": "new", "more": True},
    ],
    "Selector.CreatePipeline": [
        {"id": "1", "dataset": "new", "strategy": NEW_DATA},
        {"id": "p", "dataset": "pipeline:p", "strategy": NEW_DATA},
        {"id": "taken", "dataset": "new", "strategy": NEW_DATA},
        {"id": "p", "dataset": "d", "strategy": NEW_DATA, "every_interval": 1},
    ],
    "Selector.DescribePipeline": [{"pipeline": "none"}],
    "Selector.DeletePipeline": [{"pipeline": "1", "request_id": "id"}],
    "Selector.Trigger": [{"pipeline": "template"}, {"pipeline": "1", "request_id": "\n"}],
    "Selector.DescribeTrigger": [{"pipeline": "1", "trigger": 5}],
    "Selector.Mix": [
        {"name": "m", "samples": 5, "sources": ["d"], "weightings": [{"weights": [1]}]},
        {"name": "new", "samples": 5, "sources": ["d", "no"], "weightings": [{"weights": [1, 1]}]},
    ],
    "Selector.ReportScores": [
        {"source": "d", "name": "loss", "keys": [1, 99], "scores": [5, 5]},
        {"source": "m", "name": "new", "keys": [1, 99], "scores": [5, 5], "sources": [0, 1]},
    ],
    "Selector.GetScores": [{"source": "d", "name": "none"}],
    "Selector.ListScores": [{"source": "none"}],
    "Selector.DeleteScores": [{"source": "d", "name": "none", "request_id": "id"}],
    "inform_data": [{"pipeline_id": 2, "keys": [1]}, TOLD | {"pipeline_id": 2, "keys": [0, 99]}],
    "inform_data_and_trigger": [TOLD | {"pipeline_id": 2, "keys": [0, 7]}],
    "get_sample_keys_and_weights": UNKNOWN,
    "get_number_of_samples": UNKNOWN,
    "get_number_of_partitions": UNKNOWN,
    "Get": [{"dataset_id": "d", "keys": [99]}],
    "GetNewDataSince": [{"dataset_id": "none"}],
    "GetDataInInterval": [{"dataset_id": "none"}],
    "GetDataPerWorker": [{"dataset_id": "d"}],
    "DeleteDataset": [{"dataset_id": "d"}],
    "DeleteData": [{"dataset_id": "d", "keys": [1]}],
}


@pytest.fixture
def server(start_server, tmp_path):
    return start_server("--backup-dir", tmp_path / "backups")


@pytest.fixture(autouse=True)
def stored(client, fill):
    fill(20)
    client.append("keys", keys=np.arange(10))
    client.append("pipeline:taken/0", range(1))
    client.select("d", "s", limit=5)
    client.create_pipeline(1, "d", NEW_DATA)
    client.trigger(1)
    client.mix("m", {"d": 1, "pipeline:1/0": 1}, 9)
    client.create_pipeline("template", "d", NEW_DATA, template=True)
    client.report_scores("d", [1], [2])
    list(croupier.Loader("d", 4, run="job"))


def everything(client, call):
    ranks = call("Croupier.ListRanks").ranks
    return (
        [client.describe(source.name) for source in client.list()],
        client.pipelines(),
        call("Croupier.ListRuns"),
        client.history("job"),
        [(rank.run, rank.rank, rank.global_step, rank.state) for rank in ranks],
        (client.score_names("d"), client.scores("d", np.arange(20)).tobytes()),
        call("Croupier.ListBackups"),
    )


def test_every_call_that_is_refused_changes_nothing(server, client, call, methods):
    assert set(methods) == {*REFUSED, *NEVER, *WITHOUT_TEMPLATE}

    def logged():
        return {path: path.stat().st_size for path in server.data.rglob("*.log")}

    call("Croupier.CreateBackup")
    before = everything(client, call)
    for name, requests in REFUSED.items():
        for request in requests:
            log = logged()
            messages = request if isinstance(request, list) else [request]
            assert refusal(call, name, *messages) not in ("UNKNOWN", "INTERNAL", "UNAVAILABLE")
            assert everything(client, call) == before, (name, request)
            # Only a template that was taken and given back leaves a trace in the log.
            assert logged() == log or messages[0].get("pipeline_id") == 2, (name, request)
    client.delete_pipeline("template")
    for name in WITHOUT_TEMPLATE:
        assert refusal(call, name, pipeline_id=2) == "NOT_FOUND"

    # No refused call has used up its request id, or pinned anything.
    assert call("Croupier.Append", *append("keys", {"count": 1, "keys": [500]}))[1].receipt.appended
    call("Croupier.DeleteSource", source="s", request_id="id")
    assert "s" not in server.names()
    assert call("Croupier.Stream", **NEW_JOB, seed=77)[0].header.samples == 20


def test_a_large_report_of_scores_is_refused_whole(client):
    client.append("many", range(200_000))
    with pytest.raises(croupier.NotFoundError):
        client.report_scores("many", np.arange(200_001), np.ones(200_001))
    assert client.score_names("many") == []


def test_a_repeated_call_gives_its_first_outcome_even_after_a_crash(server, client, call):
    client.delete("m")
    requests = {
        "Croupier.DeleteSource": {"source": "s"},
        "Croupier.DeleteRun": {"run": "job"},
        "Selector.DeletePipeline": {"pipeline": "1"},
        "Selector.DeleteScores": {"source": "d", "name": "loss"},
        "Croupier.CreateBackup": {},
    }

    def answers():
        return [call(name, **fields, request_id=name) for name, fields in requests.items()]

    first = answers()
    server.crash()
    assert answers() == first
    # What has taken the names since then stays.
    client.select("d", "s", limit=3)
    client.create_pipeline(1, "d", NEW_DATA)
    client.report_scores("d", [1], [3])
    list(croupier.Loader("d", 4, run="job"))
    before = everything(client, call)
    assert answers() == first and everything(client, call) == before
