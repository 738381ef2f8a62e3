"""`croupier select` and `croupier pipeline`, as their pages show them."""

import json

import pytest

from conftest import keys_of


@pytest.fixture
def pets(server, write):
    """Keys 0 to 99 a day apart from 2024-01-01: 10 owls, 30 dogs and 60 cats."""
    kinds = ["owl"] + ["dog"] * 3 + ["cat"] * 6
    rows = [f"{key},{kinds[key % 10]},{1704067200 + key * 86400}" for key in range(100)]
    roles = ("--key-column", "id", "--label-column", "kind", "--timestamp-column", "time")
    server.run(
        "ingest",
        "pets",
        write("pets.csv", "\n".join(["id,kind,time", *rows])),
        *roles,
        "--partition-samples",
        16,
    )
    names = iter(range(10**6))

    def select(*flags):
        name = f"s{next(names)}"
        server.run("select", "pets", name, *flags)
        return name

    return select


def test_filters_and_sizes(server, pets):
    def keys(*flags):
        return server.dump(pets(*flags))["keys"]

    def counts(*flags):
        return server.describe(pets(*flags))["label_counts"]

    assert keys("--since", "2024-01-03", "--until", "2024-01-06T00:00:00Z") == [2, 3, 4]
    assert keys("--labels", "owl, dog", "--until", 1704067200 + 12 * 86400) == [0, 1, 2, 3, 10, 11]
    assert len(keys("--ratio", 0.29)) == 29 and len(keys("--ratio", 0.299, "--limit", 40)) == 29
    assert keys("--limit", 9, "--seed", 1) == keys("--limit", 9, "--seed", 1) != keys("--limit", 9)
    assert counts() == {"owl": 10, "dog": 30, "cat": 60}
    assert counts("--balance", "label") == {"owl": 10, "dog": 10, "cat": 10}
    assert counts("--balance", "label", "--limit", 50) == {"owl": 10, "dog": 20, "cat": 20}
    assert sum(counts("--balance", "label", "--ratio", 0.11).values()) == 11
    assert "label dog" in server.run("describe", "s0")
    assert server.run("list").splitlines()[-1].endswith("selection")


def test_no_key_changes_sides_as_the_dataset_grows(server):
    sides = []
    for size in range(2):
        server.run("ingest", "d", "--range", 5000)
        for name, split in (("train", "0:0.9"), ("test", "0.9:1")):
            server.run("select", "d", f"{name}{size}", "--split", split)
            sides.append(set(server.dump(f"{name}{size}")["keys"]))
    train, test, later_train, later_test = sides
    assert train | test == set(range(5000)) and not later_train & later_test
    assert train < later_train and test < later_test and 900 < len(later_test) < 1100


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("7\n3\n", None),
        ("\ufeff7\r\n\r\n 3 \r\n7", None),
        ("Key\n7\n3\n", None),
        ("Bad samples\n\nNote;ID\nblurred;7\nblank;3\n", None),
        ("7,0.5\n3,2\n", [2, 0.5]),
        ("7\t0.5\n3\t2\n", [2, 0.5]),
        ("7 0.5\n3 2\n", [2, 0.5]),
        (" Weight ;KEY\n0,5;7\n2;3\n", [2, 0.5]),
    ],
)
def test_files_of_keys_as_people_save_them(server, pets, write, text, weights):
    listed = server.dump(pets("--keys-file", write("keys", text)))
    assert (listed["keys"], listed.get("weights")) == ([3, 7], weights)
    column = ("--key-column", "column_1") if weights and "KEY" not in text else ()
    rest = server.dump(pets("--except-keys", write("keys", text), *column))["keys"]
    assert rest == sorted(set(range(100)) - {3, 7})


def test_a_refusal_names_its_cause_and_stores_nothing(server, pets, write):
    server.run("ingest", "plain", "--range", 5)
    for arguments, cause in [
        (("pets", "--labels", "fox"), "owl, dog, cat"),
        (("pets", "--ratio", 50), "from 0 to 1"),
        (("pets", "--since", 9, "--until", 3), "after"),
        (("pets", "--since", "03/04/2024"), "--since"),
        (("pets", "--split", "0.9"), "FROM:TO"),
        (("pets", "--keys-file", write("absent", "1\n100\n")), "no key 100"),
        (("pets", "--keys-file", write("word", "key\n1\nx\n")), "row 3"),
        (("pets", "--except-keys", write("typo", "1OO\n2\n")), "no key"),
        (("pets", "--except-keys", write("pairs", "1,2\n3,4\n")), "two columns"),
        (("pets", "--keys-file", write("negative", "1,-2\n")), "negative"),
        (("pets", "--keys-file", write("line", "1,2,3\n")), "one key on each line"),
        (("plain", "--since", 0), "no timestamps"),
        (("plain", "--balance", "label"), "no labels"),
        (("none",), "not found"),
    ]:
        assert cause in server.fails("select", arguments[0], "s", *arguments[1:])
    assert server.names() == ["pets", "plain"]
    assert server.describe(pets("--except-keys", write("empty", "")))["samples"] == 100
    assert server.describe(pets("--keys-file", write("header", "key\n")))["samples"] == 0
    server.run("select", "s0", "again")
    assert "--force" in server.fails("delete", "pets")
    server.run("delete", "pets", "--force")
    assert server.names() == ["plain"]


def test_a_pipeline_from_the_command_line(server, write):
    strategy = write(
        "new.json", '\ufeff{"name": "NewDataStrategy", // Only what is new.\r\n"tail_triggers": 0}'
    )
    server.run("ingest", "d", "--range", 25)
    for _ in range(2):
        server.run("pipeline", "create", 7, "d", "--strategy", strategy, "--every-samples", 10)
    assert "other settings" in server.fails("pipeline", "create", 7, "d", "--strategy", strategy)
    assert "pipeline:7/1" in server.run("pipeline", "wait", 7, "--trigger", 1)
    assert "has not fired" in server.fails("pipeline", "wait", 7, "--timeout", 0.1)
    follower = server.spawn("stream", "pipeline:7", "--batch-size", 9, "--epoch", 2)
    for _ in range(2):
        fired = json.loads(server.run("pipeline", "trigger", 7, "--request-id", "a", "--json"))
        server.crash()
    assert (fired["trigger"], fired["samples"]) == (2, 5)
    assert sorted(keys_of(map(json.loads, follower.communicate()[0].splitlines()))) == list(
        range(20, 25)
    )
    assert json.loads(server.run("pipeline", "describe", 7, "--json"))["triggers"] == 3
    assert server.run("pipeline", "list").splitlines()[1].split()[:3] == ["7", "d", "3"]
    assert "holds its state" in server.fails("delete", "pipeline:7/2")
    assert 'pipeline "7"' in server.fails("delete", "d")
    server.run("pipeline", "delete", 7)
    assert server.names() == ["d"]
