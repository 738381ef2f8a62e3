"""`croupier scores`, and selecting by them."""

import json

import pytest

from conftest import keys_of


@pytest.fixture(autouse=True)
def dataset(server):
    server.run("ingest", "d", "--range", 6)


def scores(server, *flags):
    return json.loads(server.run("scores", "get", "d", *range(6), *flags))["scores"]


@pytest.mark.parametrize(
    ("name", "contents", "flags"),
    [
        ("s.csv", "key,score\n4,0.5\n1,-2\n", []),
        ("s.csv", "\ufeffLosses\r\n\r\nKey; Loss\r\n4;0,5\r\n1;-2\r\n", []),
        (
            "s.csv",
            "id,step,loss\n4,1,9\n1,2,-2\n4,3,.5\n",
            ["--key-column=id", "--score-column=loss"],
        ),
        ("s.jsonl", '{"key":4,"score":0.5,"n":1}\n{"key":1,"score":-2,"n":2}\n', []),
    ],
)
def test_a_table_of_scores_is_stored(server, write, name, contents, flags):
    server.run("scores", "report", "d", write(name, contents), *flags)
    server.crash()
    assert scores(server) == [None, -2, None, None, 0.5, None]


def test_a_bad_file_changes_nothing(server, write):
    server.run("scores", "report", "d", write("s.csv", "key,score\n0,1\n"), "--name", "a/b")
    for contents, cause in [
        ("key,score\n0,2\n6,2\n", "no key 6"),
        ("key,score\n0,2\n1,\n", "a number in every row"),
        ("key,score\n0,2\n1,inf\n", "finite"),
        ("key,a,b\n0,2,3\n", "--score-column"),
        ("id,score\n0,2\n", "--key-column"),
    ]:
        assert cause in server.fails(
            "scores", "report", "d", write("s.csv", contents), "--name", "a/b"
        )
    assert scores(server, "--name", "a/b") == [1, *[None] * 5]
    assert server.run("scores", "list", "d") == "a/b\n"
    assert 'it has "a/b"' in server.fails("scores", "delete", "d")
    server.run("scores", "delete", "d", "--name", "a/b")
    assert server.run("scores", "list", "d") == ""


def test_select_by_score(server, write):
    server.run("scores", "report", "d", write("s.csv", "key,score\n0,1\n2,0\n3,3\n"))

    def select(name, *flags):
        server.run("select", "d", name, "--scores", "loss", *flags)
        return server.dump(name)

    assert select("top", "--limit", 2)["keys"] == [0, 3]
    assert select("new", "--ratio", 0.67, "--default-score", 2)["keys"] == [1, 3, 4, 5]
    assert select("all", "--limit", 5, "--draw", "without-replacement")["keys"] == [0, 3]
    drawn = select("many", "--limit", 400, "--draw", "with-replacement")
    weights = dict(zip(drawn["keys"], drawn["weights"], strict=True))
    assert weights == pytest.approx({0: 4 / 3, 3: 4 / 9})
    assert len(drawn["keys"]) == 400 and 260 < drawn["keys"].count(3) < 340

    server.crash()
    order = keys_of(server.stream("many", "--batch-size", 7))
    found = json.loads(server.run("explain", "many", "--key", 0, "--batch-size", 7, "--json"))
    assert [one["position"] for one in found["occurrences"]] == [
        position for position, key in enumerate(order) if key == 0
    ]
    assert server.run("verify").count("sound") == 5
    for flags, cause in [
        ("", "needs a limit"),
        ("--limit 1 --balance label", "not both"),
        ("--limit 1 --draw with-replacement --default-score -1", "not negative"),
        ("--limit 68719476736 --draw with-replacement", "drawn so often"),
    ]:
        assert cause in server.fails("select", "d", "bad", "--scores", "loss", *flags.split())

    server.run("delete", "d", "--force")
    server.crash()
    server.run("ingest", "d", "--range", 6)
    assert server.run("scores", "list", "d") == ""
