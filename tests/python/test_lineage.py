"""What the CLI and Python show of where a source or a run's values come from."""

import json

import croupier


def test_a_description_names_the_parent_and_what_is_new(client, server, fill):
    fill(20)
    client.annotate("d", "fixed", {"score": [0.5, 1.0]}, keys=[3, 4], labels=[0, 0])
    client.select("fixed", "some", limit=5)
    client.select("d", "plain", limit=5)
    client.mix("m", {"d": 1, "plain": 1}, 10, shuffle_turns=True)
    assert {one.name: (one.kind, one.parent, one.dataset) for one in client.list()} == {
        "d": ("dataset", None, None),
        "fixed": ("annotation", "d", "d"),
        "some": ("selection", "fixed", "d"),
        "plain": ("selection", "d", "d"),
        "m": ("mixture", None, None),
    }
    fixed = client.describe("fixed")
    size = fixed.annotation.bytes
    assert fixed.annotation == croupier.Annotation(2, True, False, ("score",), size)
    assert "<caption>annotation</caption>" in fixed._repr_html_()
    assert server.describe("fixed")["annotation"] == {**vars(fixed.annotation), "fields": ["score"]}
    assert "field score" in server.run("describe", "fixed")
    assert server.describe("some")["parent"] == "fixed"
    assert "selected from" in server.run("describe", "some")
    assert "selected from" not in server.run("describe", "plain")
    assert client.describe("m").shuffle_turns and server.describe("m")["shuffle_turns"]


def test_the_history_says_from_which_step_an_annotation_was_used(client, server, fill):
    fill(20)
    client.annotate("d", "fixed", keys=[3], labels=[0])
    job = ("--batch-size", 4, "--run", "job")
    cursor = server.stream("d", *job, "--max-steps", 2)[-1]["cursor"]
    server.stream("fixed", *job, "--cursor", cursor)
    legs = [("start", 0, "d"), ("annotate", 2, "fixed")]
    assert [(leg.kind, leg.global_step, leg.source) for leg in client.history("job")] == legs
    printed = json.loads(server.run("history", "job", "--json"))
    assert [(leg["kind"], leg["global_step"], leg["source"]) for leg in printed] == legs
