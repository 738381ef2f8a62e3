"""Selections by fields and of other selections, against plain models."""

import collections
import random
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier

ROWS = 240
WIDTHS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")


def model():
    """Rows with keys out of order, and classes of very different sizes."""
    rng = random.Random(1)
    return [
        {
            "id": 7 * i * i % 241 + 241 * (i % 97) + 10**6 * (i > 120),
            "y": rng.choices(("cat", "dog", "eel"), (12, 4, 1))[0],
            "w": 1 + i % 4,
            "path": f"img/{i}.png",
            "site": rng.choices("abcde", (16, 8, 4, 2, 1))[0],
            "patient": rng.randrange(40),
            "quality": rng.randrange(10) / 10,
            "ward": None if i % 50 == 7 else i % 3,
        }
        for i in range(ROWS)
    ]


@pytest.fixture
def server(start_server, tmp_path):
    return start_server("--link-root", tmp_path)


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setenv("CROUPIER_SERVER", server.address)
    return croupier.Client()


@pytest.fixture
def rows(request, server, tmp_path):
    """Makes the dataset "d" by the command in the parameter, and returns its rows."""
    made = model()
    pq.write_table(pa.Table.from_pylist(made), tmp_path / "d.parquet", row_group_size=32)
    roles = ("--key-column", "id", "--label-column", "y", "--weight-column", "w")
    command = getattr(request, "param", "ingest")
    server.run(command, "d", tmp_path / "d.parquet", *roles, "--partition-samples", 32)
    return made


ingested_and_linked = pytest.mark.parametrize("rows", ["ingest", "link"], indirect=True)


def read(client, source, column="keys"):
    if not client.describe(source).samples:
        return []
    loader = croupier.Loader(source, 10**4, shuffle=False, tail="exact")
    return [value for batch in loader for value in getattr(batch, column).tolist()]


def copies(client, source):
    return collections.Counter(read(client, source))


def ids_of(rows):
    return [row["id"] for row in rows]


CONDITIONS = {
    "quality >= 0.2": lambda row: row["quality"] >= 0.2,
    "site <> 'b' AND patient < 36": lambda row: row["site"] != "b" and row["patient"] < 36,
    "ward <> 1 OR label = 'eel'": lambda row: row["ward"] in (0, 2) or row["y"] == "eel",
}


def select_at_random(client, rng, parent, name, rows):
    """Selects from a parent whose samples are `rows`, and returns the selection's rows."""
    settings = {}
    kept = rows
    distinct = sorted(set(ids_of(rows)))
    if rng.random() < 0.5:
        settings["where"], test = rng.choice([*CONDITIONS.items()])
        kept = [*filter(test, kept)]
    if rng.random() < 0.4:
        listed = settings["keys"] = rng.sample(distinct, len(distinct) * 4 // 5 + 1)
        kept = [row for row in kept if row["id"] in listed]
        if rng.random() < 0.5:
            settings["weights"] = [key % 13 for key in listed]
            kept = [row | {"w": row["id"] % 13} for row in kept]
    if rng.random() < 0.4:
        excepted = settings["except_keys"] = rng.sample(distinct, len(distinct) // 5)
        kept = [row for row in kept if row["id"] not in excepted]
    draw = rng.choice([{}, {"ratio": 0.7}, {"balance": "site", "repeat": True, "limit": 300}])
    made = client.select(parent, name, seed=rng.randrange(9), **settings, **draw)
    keys = read(client, name)
    if draw:
        assert len(keys) == draw.get("limit", len(kept) * 7 // 10) == made.samples
        taken, had = collections.Counter(keys), collections.Counter(ids_of(kept))
        assert taken.keys() <= had.keys() if "repeat" in draw else taken <= had
        kept = [
            row
            for row in {row["id"]: row for row in kept}.values()
            for _ in range(taken[row["id"]])
        ]
    assert keys == ids_of(kept)
    return kept


def check_lookups(client, name, kept, rows):
    assert read(client, name, "weights") == [row["w"] for row in kept]
    got = client.get(name, ids_of(kept))
    assert [*got["path"]] == [row["path"] for row in kept]
    absent = set(ids_of(rows)) - set(ids_of(kept))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert not client.select(name, "none", except_keys=ids_of(rows)).samples
    client.delete("none")
    assert [str(one.message) for one in caught] == [
        f"{name!r} does not have {len(absent)} of except_keys"
    ] * bool(absent)


@ingested_and_linked
def test_chains_of_selections_agree_with_a_model(server, client, rows):
    rng = random.Random(5)
    made = {}
    for chain in range(6):
        parent, kept = "d", rows
        for depth in range(4):
            name = f"s{chain}.{depth}"
            kept = made[name] = select_at_random(client, rng, parent, name, kept)
            parent = name
    identities = [client.describe(name).identity for name in made]
    server.crash()
    for name, kept in made.items():
        assert read(client, name) == ids_of(kept)
        check_lookups(client, name, kept, rows)
    assert identities == [client.describe(name).identity for name in made]
    server.run("verify")


def test_a_key_stands_for_all_of_its_copies(client, rows):
    client.select("d", "thrice", balance="site", temperature=1, ratio=3)
    assert set(copies(client, "thrice").values()) == {3}
    first, second = ids_of(rows)[:2]
    # As many samples as the parent has up to the last one, which are no prefix of it.
    client.select("d", "twice", keys=[second], balance="label", repeat=True, limit=2)
    assert read(client, "twice") == [second, second]
    client.select("thrice", "start", keys=[first, second])
    assert read(client, "start") == [first] * 3 + [second] * 3
    client.select("thrice", "some", ratio=0.4)
    for key, count in [*copies(client, "some").items()][:30]:
        assert len(client.explain("some", key, 8)) == count


def test_selections_of_a_range_and_of_a_dataset_that_grows(server, client):
    server.run("ingest", "d", "--range", 50, "--partition-samples", 16)
    client.select("d", "all")
    client.select("all", "start", where="key < 40")
    client.select("start", "end", where="key >= 30", except_keys=[31])
    for _ in range(2):
        assert read(client, "start") == [*range(40)]
        assert read(client, "end") == [30, *range(32, 40)]
        assert (client.describe("end").dataset, client.describe("end").parent) == ("d", "start")
        server.run("ingest", "d", "--range", 50)
        server.crash()
    assert '"end"' in server.fails("delete", "start")
    client.delete("all", force=True)
    server.crash()
    assert server.names() == ["d"]


def test_identities_tell_the_prefixes_of_a_selection_apart(client, rows):
    keys = ids_of(rows)
    whole = client.select("d", "odd", keys=keys[1::2])
    client.select("d", "even", keys=keys[::2])
    assert client.select("odd", "all").identity == whole.identity
    prefixes = [
        client.select(parent, f"{parent}{size}", keys=keys[start::2][:size]).identity
        for start, parent in enumerate(("even", "odd"))
        for size in (5, 6)
    ]
    assert len({whole.identity, *prefixes}) == 5
    assert client.select("odd", "again", keys=keys[1::2][:6]).identity == prefixes[-1]


@ingested_and_linked
def test_scores_are_those_of_the_dataset(client, rows):
    score = {row["id"]: 1 + i * 37 % ROWS for i, row in enumerate(rows)}
    client.report_scores("d", [*score], [*score.values()], name="loss")
    client.select("d", "good", where="quality > 0.4")
    client.select("good", "twice", balance="label", temperature=1, ratio=2)
    good = [row for row in rows if row["quality"] > 0.4]
    top = sorted(ids_of(good), key=score.get)[-10:]
    client.select("good", "top", scores="loss", limit=10)
    client.select("twice", "top twice", scores="loss", limit=20)
    assert copies(client, "top") == dict.fromkeys(top, 1)
    assert copies(client, "top twice") == dict.fromkeys(top, 2)
    draw = {"scores": "loss", "draw": "with-replacement", "limit": 50}
    client.select("good", "nested", **draw)
    client.select("d", "flat", where="quality > 0.4", **draw)
    for column in ("keys", "weights"):
        assert read(client, "nested", column) == read(client, "flat", column)


@pytest.mark.parametrize("base", ["d", "good"])
def test_a_selection_of_an_annotation_takes_the_cursors_of_the_same_rows(
    server, client, rows, base
):
    client.select("d", "good", where="quality > 0.2")
    key = next(row["id"] for row in rows if row["quality"] > 0.2 and row["site"] == "a")
    with pytest.warns(UserWarning, match="fox"):
        client.annotate(base, "fixed", {"site": ["z"]}, keys=[key], labels=["fox"])
    client.select("fixed", "foxes", labels="fox")
    assert read(client, "foxes") == [key]
    cases = {"patient < 30 AND path < 'img/9'": True, "site = 'a'": False}
    for i, where in enumerate(cases):
        for parent in (base, "fixed"):
            client.select(parent, f"{parent}{i}", where=where)
            client.select(f"{parent}{i}", f"{parent}{i} half", ratio=0.5)
    server.crash()
    for i, same in enumerate(cases.values()):
        for end in (f"{i}", f"{i} half"):
            first, *rest = server.stream(base + end, "--batch-size", 8)
            resume = ("fixed" + end, "--batch-size", 8, "--cursor", first["cursor"])
            if same:
                assert [b["keys"] for b in server.stream(*resume)] == [b["keys"] for b in rest]
            else:
                assert "another source" in server.fails("stream", *resume)


@ingested_and_linked
def test_a_split_keeps_equal_values_together(client, rows):
    by_key = {row["id"]: row for row in rows}
    for by, column in [("patient", "patient"), ("site", "site"), ("label", "y")]:
        sides = []
        for ends in ((0, 0.6), (0.6, 1)):
            client.select("d", f"{by}{ends}", split=ends, split_by=by)
            sides.append([by_key[key] for key in read(client, f"{by}{ends}")])
        assert sorted(ids_of(sides[0] + sides[1])) == sorted(by_key)
        assert not {row[column] for row in sides[0]} & {row[column] for row in sides[1]}


def test_the_sides_of_a_split_are_a_stored_format(client):
    numbers = np.arange(20)
    names = [f"site {n}" for n in numbers]
    fields = {width: numbers.astype(width) for width in WIDTHS}
    fields |= {"text": names, "bytes": [name.encode() for name in names], "odd": numbers % 2 == 1}
    fields |= {f"-{width}": -numbers.astype(width) for width in WIDTHS[::2]}
    client.append("d", fields, keys=numbers + 100, labels=names, timestamps=numbers)

    def side(by):
        client.select("d", by, split=(0, 0.3), split_by=by)
        return [key - 100 for key in read(client, by)]

    for by in (*WIDTHS, "timestamp"):
        assert side(by) == [1, 3, 8, 13, 17, 19]
    assert side("odd") == [*range(1, 20, 2)]
    for width in WIDTHS[::2]:
        assert side(f"-{width}") == [2, 3, 4, 11, 15]
    for by in ("text", "bytes", "label"):
        assert side(by) == [0, 11, 17]


def test_a_field_hides_the_column_of_its_name(client):
    client.append("d", {"label": np.array([0, 0, 0, 1]), "key": [*"aaab"]}, labels=[0, 0, 1, 1])
    assert client.select("d", "labels", balance="label").samples == 4
    assert client.select("d", "field", balance="key").samples == 2
    assert client.select("d", "keys", balance="sample.key").samples == 4
    client.append("unlabelled", {"label": np.array([0, 0, 0, 1])})
    assert client.select("unlabelled", "stand-in", balance="label").samples == 2


@ingested_and_linked
def test_a_balance_gives_each_class_its_share(client, rows):
    rng = random.Random(2)
    for round in range(24):
        by, column = rng.choice([("site", "site"), ("patient", "patient"), ("label", "y")])
        classes = collections.defaultdict(list)
        for row in rows:
            classes[row[column]].append(row["id"])
        temperature = rng.choice([None, 1, 2, 3.3])
        limit = rng.choice([None, rng.randrange(ROWS), rng.randrange(2000)])
        settings = {"repeat": True, "temperature": temperature, "limit": limit}
        client.select("d", f"s{round}", balance=by, seed=round, **settings)
        taken = copies(client, f"s{round}")
        shares = [len(keys) ** (1 / temperature if temperature else 0) for keys in classes.values()]
        if limit is None:
            unit = max(map(len, classes.values())) / max(shares)
            assert len(taken) == ROWS
        else:
            unit = limit / sum(shares)
            assert taken.total() == limit
        for share, keys in zip(shares, classes.values(), strict=True):
            counts = [taken[key] for key in keys]
            assert abs(sum(counts) - share * unit) < 1 and max(counts) - min(counts) <= 1
    site = {row["id"]: row["site"] for row in rows}
    client.select("d", "rarest", balance="site")
    rarest = min(collections.Counter(site.values()).values())
    assert collections.Counter(map(site.get, read(client, "rarest"))) == dict.fromkeys(
        "abcde", rarest
    )


def test_the_draw_of_a_balance_never_changes(client):
    client.append("d", {"site": [*"aaaaaaabbbcd"]})
    draws = {
        "fair": {"limit": 7},
        "even": {"repeat": True, "limit": 14},
        "warm": {"temperature": 2},
    }
    for name, settings in draws.items():
        client.select("d", name, balance="site", seed=3, **settings)
    assert [read(client, name) for name in draws] == [
        [0, 4, 6, 7, 8, 10, 11],
        [0, 1, 4, 6, 7, 8, 9, 10, 10, 10, 11, 11, 11, 11],
        [0, 1, 2, 3, 4, 5, 6, 7, 7, 8, 8, 9, 10, 10, 10, 11, 11, 11],
    ]


def test_nulls_are_refused_unless_they_are_left_out(client, rows):
    nulls = ids_of(row for row in rows if row["ward"] is None)
    for i, settings in enumerate([{"balance": "ward"}, {"split": (0, 0.9), "split_by": "ward"}]):
        for draw in ({}, {"limit": 9}):
            with pytest.raises(
                croupier.CroupierError, match=f'key {nulls[1]} .*"ward" IS NOT NULL'
            ):
                client.select("d", "s", except_keys=nulls[:1], **settings, **draw)
        client.select("d", f"where{i}", where='"ward" IS NOT NULL', **settings)
        client.select("d", f"except{i}", except_keys=nulls, **settings)
        assert read(client, f"where{i}") == read(client, f"except{i}") != []


def test_a_refusal_names_its_cause_and_stores_nothing(server, client, rows):
    client.append("t", {"tokens": [np.arange(n) for n in (3, 4, 5)], "pair": np.zeros((3, 2), int)})
    client.pack("t", "packs", field="tokens", length=4)
    client.bucket("t", "buckets", field="tokens", budget=8)
    client.mix("mixture", {"d": 1}, 10)
    client.select("d", "empty", limit=0)
    client.select("d", "all")
    client.create_pipeline("p", "d", {"name": "NewDataStrategy"}, keep=1)
    client.trigger("p")
    before = server.names()
    repeat = {"balance": "site", "repeat": True}
    for source, settings, cause in [
        ("d", {"where": ""}, "filter is empty"),
        ("d", {"where": "qualty > 1"}, "quality"),
        ("d", {"split_by": "site"}, "needs split"),
        ("d", {"split": (0, 1), "split_by": "quality"}, '"quality", which is float64'),
        ("d", {"split": (0, 1), "split_by": "timestamp"}, "no timestamps"),
        ("d", {"balance": "weight"}, "float32"),
        ("d", {"balance": "town"}, 'no field "town"'),
        ("d", {"balance": ""}, "is empty"),
        ("t", {"balance": "pair"}, r"int64\[2\]"),
        ("t", {"balance": "tokens"}, "cannot balance"),
        ("d", {"repeat": True}, "needs a balance"),
        ("d", {"temperature": 2}, "needs a balance"),
        ("d", {"balance": "site", "temperature": 0.5}, "inverse"),
        ("d", {"balance": "site", "ratio": 2}, "from 0 to 1"),
        ("d", {"balance": "site", "scores": "loss", "limit": 1}, "not both"),
        ("d", repeat | {"ratio": -1}, "out of range"),
        ("d", repeat | {"limit": 2**63 - 1}, "give a limit below"),
        ("d", repeat | {"limit": 2**36}, "lower the temperature"),
        ("d", {"id_field": "path"}, "needs keys"),
        ("packs", {}, 'select from its dataset "t"'),
        ("buckets", {}, 'select from its dataset "t"'),
        ("mixture", {}, "mixture"),
        ("empty", {}, "is empty"),
        ("pipeline:p", {}, "is a pipeline"),
        ("pipeline:p/0", {}, "will expire"),
    ]:
        with pytest.raises(croupier.CroupierError, match=cause):
            client.select(source, "s", **settings)
    with pytest.raises(croupier.CroupierError, match="is a selection"):
        client.create_pipeline("q", "all", {"name": "NewDataStrategy"})
    assert server.names() == before


@pytest.mark.slow
def test_chains_and_classes_have_limits(server, client):
    server.run("ingest", "range", "--range", 2**20 + 1)
    with pytest.raises(croupier.ResourceExhaustedError, match='1048576 different values of "key"'):
        client.select("range", "s", balance="key")
    client.append("0", {"x": np.arange(3)})
    for depth in range(256):
        client.select(str(depth), str(depth + 1), keys=[1])
    assert read(client, "256") == [1]
    with pytest.raises(croupier.CroupierError, match="at most 256"):
        client.select("256", "257")


def test_text_ids_stand_for_keys(client, rows):
    keys, paths = ids_of(rows), [row["path"] for row in rows]
    for i, given in enumerate(
        [paths[:3], iter(paths[:3]), np.array(paths[:3]), pa.array(paths[:3])]
    ):
        client.select("d", f"s{i}", keys=given, weights=[3, 2, 1])
        assert (read(client, f"s{i}"), read(client, f"s{i}", "weights")) == (keys[:3], [3, 2, 1])
    with pytest.warns(UserWarning, match="does not have 2 of except_keys"):
        client.select("s0", "rest", except_keys=[paths[1], paths[9], "none"], id_field="path")
    assert read(client, "rest") == keys[:3:2]
    assert client.select("d", "one", keys=paths[5]).samples == 1
    assert client.select("d", "nothing", keys=[], id_field="path").samples == 0
    with pytest.raises(croupier.CroupierError, match="none"):
        client.select("d", "s", keys=[paths[0], "none"])
    with pytest.raises(TypeError, match="must be a str"):
        client.select("d", "s", keys=keys[:2], id_field="path")


def test_the_flags_mean_what_the_arguments_do(server, client, rows):
    settings = {"where": "quality > 0.1", "split_by": "patient", "balance": "site", "ratio": 1.5}
    flags = [
        part for name, value in settings.items() for part in (f"--{name}".replace("_", "-"), value)
    ]
    for name, more, flag in [
        ("a", {"repeat": True}, "--repeat"),
        ("b", {"temperature": 2}, "--temperature=2"),
    ]:
        server.run("select", "d", name, *flags, "--split", "0:0.8", flag)
        client.select("d", name, split=(0, 0.8), exist_ok=True, **settings, **more)
    assert "empty" in server.fails("select", "d", "s", "--where", "")
    assert "--keys-file" in server.fails("select", "d", "s", "--id-field", "path")


def test_files_of_ids_as_people_save_them(server, client, write):
    client.append("d", {"file": ["a.jpg", "b, c.jpg", "007", "NA", "é;f.jpg", "7"]})
    for i, (text, flags, keys, weights) in enumerate(
        [
            ("007\n", (), [2], None),
            ("\ufeffNA\r\n\r\n a.jpg \r\n007", (), [0, 2, 3], None),
            ("a.jpg\nb, c.jpg\né;f.jpg\n7\n", (), [0, 1, 4, 5], None),
            ('"b, c.jpg"\n', (), [1], None),
            ("a.jpg;\n7;\n", (), [0, 5], None),
            ("File\n007\n7\n", (), [2, 5], None),
            ("file\n", (), [], None),
            ("\n", (), [], None),
            ("name\na.jpg\n", ("--header-row", 1), [0], None),
            ("Bad ones\n\nLoss;File\n0,5;007\n2;b, c.jpg\n", (), [1, 2], None),
            ("n,name\n1,a.jpg\n", ("--key-column", "Name"), [0], None),
            ("key,file,weight\n5,a.jpg,0.5\n", (), [0], [0.5]),
            ("007\t0.5\na.jpg\t2\n", (), [0, 2], [2, 0.5]),
        ]
    ):
        given = (write("ids", text), "--id-field", "file", *flags)
        server.run("select", "d", f"in{i}", "--keys-file", *given)
        assert read(client, f"in{i}") == keys
        assert not weights or read(client, f"in{i}", "weights") == weights
        if "\t" in text:
            assert "--key-column" in server.fails("select", "d", "s", "--except-keys", *given)
            given += ("--key-column", "column_1")
        server.run("select", "d", f"out{i}", "--except-keys", *given)
        assert read(client, f"out{i}") == sorted(set(range(6)) - set(keys))
    unnamed = (write("ids", "name,weight\na.jpg,2\n"), "--id-field", "file")
    assert "--key-column" in server.fails("select", "d", "s", "--keys-file", *unnamed)
    unknown = (write("ids", "a.jpg\nz.jpg\n"), "--id-field", "file")
    assert "z.jpg" in server.fails("select", "d", "s", "--keys-file", *unknown)
    note = server.spawn("select", "d", "s", "--except-keys", *unknown).communicate()[1]
    assert "does not have: 1" in note
