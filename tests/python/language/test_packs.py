import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier

EOS = 999


def spans(batch, length=None):
    """Each span's document and tokens, having checked the columns that describe it."""
    found = []
    for row, documents in enumerate(batch["document_keys"]):
        segments = batch["segment_ids"][row]
        assert segments.max() == len(documents) and not batch["input_ids"][row][segments == 0].any()
        for number, key in enumerate(documents.tolist(), 1):
            assert batch["position_ids"][row][segments == number].tolist() == [
                *range((segments == number).sum())
            ]
            found.append((key, batch["input_ids"][row][:length][segments[:length] == number]))
    return found


def epoch(source, **options):
    return list(croupier.Loader(source, 50, tail="exact", **options))


@pytest.mark.usefixtures("each_transport")
def test_every_token_is_in_the_packs_once(client, corpus):
    draw = np.random.default_rng(19)
    for trial in range(16):
        length, mode = int(draw.integers(1, 12)), ["concat", "fit"][trial % 2]
        overlap = int(draw.integers(length + 1)) * (mode == "concat")
        eos = EOS if trial % 4 > 1 else None
        # The first corpora are shorter than a pack.
        lengths = [0, 1] if trial < 4 else draw.choice([0, 1, 2, 5, length, 9 * length + 1], 150)
        documents = corpus(lengths, f"d{trial}")
        made = client.pack(
            *(f"d{trial}", f"p{trial}"),
            **{"length": length, "mode": mode, "overlap": overlap, "eos": eos, "seed": trial},
            field=["input_ids", "loss_mask"],
        )
        batches = epoch(made.name)
        own = [(key, part) for batch in batches for key, part in spans(batch, length) if len(part)]
        found = Counter((key, token) for key, part in own for token in part.tolist())
        assert found == Counter(
            (key, token)
            for key, tokens in documents.items()
            for token in tokens + [eos] * bool(eos and tokens)
        )
        for batch in batches:
            tokens, real = batch["input_ids"], batch["segment_ids"] > 0
            assert tokens.shape[1] == length + overlap
            plain = real & (tokens != EOS)
            assert (batch["loss_mask"][plain] == (tokens[plain] % 3 > 0)).all()
        assert made.packing == client.describe(made.name).packing
        assert (made.packing.tokens, made.packing.packs) == (found.total(), made.samples)
        assert made.packing.fill == found.total() / (made.samples * length)
        assert made.packing.empty_documents == list(lengths).count(0)
        pieces = Counter(key for key, _ in own)
        assert made.packing.split_documents == sum(count > 1 for count in pieces.values())


@pytest.mark.usefixtures("each_transport")
@pytest.mark.parametrize(("length", "cache"), [(700_001, "256MiB"), (101, "4MiB")])
def test_packs_are_whole_in_pieces_and_when_jobs_overfill_the_cache(start_server, length, cache):
    server = start_server("--cache", cache)
    client = croupier.Client(server.address)
    sizes = np.random.default_rng(0).integers(1, length, 3_000_000 // length)
    tokens = [(np.arange(size) % 251).astype(np.uint8) for size in sizes]
    fields = {"input_ids": croupier.Field("uint8", (None,))}
    client.append("docs", {"input_ids": tokens}, fields=fields, partition_samples=500)
    client.pack("docs", "p", field="input_ids", length=length, mode="fit")
    options = {"tail": "exact", "window": 5, "server": server.address}
    jobs = [croupier.Loader("p", 50, seed=seed, **options) for seed in range(4)]
    found = [span for batch, *_ in zip(*jobs, strict=True) for span in spans(batch)]
    assert sorted(key for key, _ in found) == [*range(len(tokens))]
    assert all(np.array_equal(part, tokens[key]) for key, part in found)


def test_the_mask_covers_the_eos_if_it_covers_the_end(client, corpus):
    corpus([3, 4])
    client.pack("docs", "p", field=["input_ids", "loss_mask"], length=9, eos=EOS)
    [batch] = epoch("p")
    ends = np.flatnonzero(batch["input_ids"][0] == EOS)
    masks = {batch["input_ids"][0][end - 1]: batch["loss_mask"][0][end] for end in ends}
    assert masks == {1002: False, 2003: True}


def test_packs_pin_their_parent_and_outlive_a_crash(server, client, corpus):
    corpus([5] * 400)
    client.pack("docs", "p", field="input_ids", length=4)
    assert client.describe("p").partitions > 1
    before = [batch["input_ids"].tolist() for batch in epoch("p")]
    corpus([9] * 5, first=500)
    server.crash()
    assert [batch["input_ids"].tolist() for batch in epoch("p")] == before
    assert "sound" in server.run("verify", "p")
    with pytest.raises(croupier.NotFoundError):
        client.explain("p", 500, 4)
    with pytest.raises(croupier.FailedPreconditionError, match='in use by packed source "p"'):
        client.delete("docs")
    client.delete("docs", force=True)
    assert client.list() == []


def test_linked_files_and_their_selections_are_packed(start_server, tmp_path):
    server = start_server("--link-root", tmp_path)
    client = croupier.Client(server.address)
    tokens = [[1000 * key + place for place in range(key % 13)] for key in range(300)]
    table = pa.table({"input_ids": pa.array(tokens, pa.list_(pa.int32()))})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=40)
    client.link("docs", tmp_path / "a.parquet")
    client.select("docs", "odd", keys=range(1, 300, 2))
    for source, wanted in {"docs": tokens, "odd": tokens[1::2]}.items():
        client.pack(source, f"{source} packs", field="input_ids", length=8, mode="fit")
        batches = epoch(f"{source} packs", server=server.address)
        found = [token for batch in batches for _, part in spans(batch) for token in part]
        assert sorted(found) == sum(wanted, [])
    pq.write_table(table.slice(1), tmp_path / "a.parquet")
    with pytest.raises(croupier.CroupierError, match="changed"):
        epoch("docs packs", server=server.address)


def test_explain_and_replay_go_by_documents(server, client, corpus):
    corpus([3, 30, 2, 6] * 9)
    client.pack("docs", "p", field="input_ids", length=8)
    ranks = [list(croupier.Loader("p", 2, rank=r, world_size=2, run="job")) for r in range(2)]
    had = {
        (batch.step, rank, index, batch.keys[index])
        for rank, batches in enumerate(ranks)
        for batch in batches
        for index in range(len(batch) - batch.padding)
        if 2 in batch["document_keys"][index]
    }
    assert len(had) >= 4
    for found in (client.explain("p", 2, 2, world_size=2), client.explain_run("job", 2)):
        assert {(o.step, o.rank, o.index, o.pack) for o in found if not o.padding} == had
    line = json.loads(server.run("replay", "job", "--step", 3, "--rank", 1))
    assert line["fields"] == {"document_keys": ranks[1][3]["document_keys"].tolist()}


def test_the_command_line_packs_describes_and_exports(server, corpus, tmp_path):
    corpus([3, 30, 0, 6])
    flags = ["--field", "input_ids", "loss_mask", "--length", 16, "--mode", "fit", "--eos", EOS]
    assert "42 tokens of 4 documents into 3 packs" in server.run("pack", "docs", "p", *flags)
    server.run("pack", "docs", "p", *flags, "--exist-ok")
    assert "other arguments" in server.fails("pack", "docs", "p", *flags, "--seed", 1, "--exist-ok")
    wanted = {"tokens": 42, "packs": 3, "fill": 0.875, "split_documents": 1}
    assert server.describe("p")["packing"].items() >= wanted.items()
    assert "87.50%" in server.run("describe", "p")
    server.run("export", "p", tmp_path / "p.parquet")
    exported = pq.read_table(tmp_path / "p.parquet")["input_ids"].to_pylist()
    assert exported == server.dump("p")["fields"]["input_ids"]


def test_what_cannot_be_packed_is_refused_and_what_is_doubtful_is_noted(client, corpus):
    corpus([3, 4], weights=[1, 2])
    ragged = [np.arange(n, dtype=np.uint8) for n in (2, 3)]
    client.append("odd", {"a": ragged, "b": ragged[::-1], "text": ["x", "y"], "n": [1, 2]})
    corpus([0, 0], "empty")
    client.pack("odd", "p", field="a", length=4)
    for source, options, cause in [
        ("odd", {"field": ["a", "b"]}, "key 0 has 2 tokens in"),
        ("odd", {"field": "text"}, "tokenize it"),
        ("odd", {"field": "n"}, "only plain lists"),
        ("odd", {"field": "none"}, "none"),
        ("odd", {"field": ["a", "a"]}, "twice"),
        ("odd", {"field": "a", "eos": 256}, "uint8"),
        ("odd", {"field": "a", "overlap": 5}, "overlap 5"),
        ("odd", {"field": "a", "overlap": 1, "mode": "fit"}, "no overlap"),
        ("docs", {"field": ["loss_mask", "input_ids"]}, "tokens first"),
        ("empty", {"field": "input_ids"}, "has no token"),
        ("p", {"field": "a"}, "is a packed source"),
    ]:
        with pytest.raises(croupier.CroupierError, match=cause):
            client.pack(source, "new", length=4, **options)
    with pytest.raises(croupier.FailedPreconditionError, match="document_keys"):
        client.report_scores("p", [0], [1.0])
    client.pack("odd", "overlapping", field="a", length=3, overlap=1)
    with pytest.raises(croupier.FailedPreconditionError, match="overlap by 0 and 1"):
        client.mix("new", {"p": 1, "overlapping": 1}, 10)
    with pytest.warns() as notes:
        client.pack("docs", "new", field="input_ids", length=4, eos=1002)
    assert "1 of the documents end with 1002" in str(notes[0].message)
    assert "weights" in str(notes[1].message)
    assert '"loss_mask" is left out' in str(notes[2].message)
