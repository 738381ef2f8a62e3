import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import croupier

BUDGET = 24


@pytest.fixture
def documents(client, corpus):
    lengths = np.random.default_rng(1).integers(0, BUDGET + 1, 700)
    documents = corpus(lengths, labels=np.arange(1, 701) % 10)
    client.bucket("docs", "b", field="input_ids", budget=BUDGET)
    return documents


def buckets(batch):
    """The keys of each of the batch's buckets."""
    return [part.tolist() for part in np.split(batch.keys, batch.bucket_offsets[1:])[:-1]]


@pytest.mark.usefixtures("each_transport")
@pytest.mark.parametrize("tail", ["pad", "exact"])
def test_ranks_get_whole_buckets_and_count_members(client, documents, tail):
    alone = [buckets(batch)[0] for batch in croupier.Loader("b", 1)]
    seeds = {k: s for b in croupier.Loader("b", 9) for k, s in zip(b.keys, b.seeds, strict=True)}
    assert len(alone) == client.describe("b").packing.buckets and len({*seeds.values()}) == 700
    assert all(len(one) * max(len(documents[key]) for key in one) <= BUDGET for one in alone)
    for ranks, size in [(3, 4), (len(alone) // 60, 59), (7, 2)]:
        loaders = [
            croupier.Loader("b", size, rank=rank, world_size=ranks, tail=tail)
            for rank in range(ranks)
        ]
        real = []
        for step in zip(*loaders, strict=True):
            keys = [key for batch in step for key in batch.keys[batch.mask].tolist()]
            for batch in step:
                assert batch.global_real_samples == len(keys) and len(buckets(batch)) <= size
                assert all(one in alone for one in buckets(batch))
                assert batch["input_ids"].tolist() == [documents[key] for key in batch.keys]
                assert (batch.labels == batch.keys % 10).all()
                assert batch.seeds.tolist() == [seeds[key] for key in batch.keys]
            real += keys
        assert real == sum(alone, []) and sorted(real) == sorted(documents)


@pytest.mark.usefixtures("each_transport")
def test_a_batch_of_buckets_may_span_frames(client):
    blobs = [bytes([n]) * (n * 200_000) for n in range(1, 25)]
    client.append("large", {"blob": blobs, "n": [[0] * (1 + n % 3) for n in range(24)]})
    client.bucket("large", "b", field="n", budget=6)
    found = {}
    for batch in croupier.Loader("b", 2):
        assert batch.bucket_offsets[-1] == len(batch)
        found |= zip(batch.keys.tolist(), batch["blob"], strict=True)
    assert found == dict(enumerate(blobs))


def test_buckets_are_mixed_explained_and_exported(server, client, corpus, documents, tmp_path):
    corpus([2] * 60, "short", first=5000, labels=[0] * 60)
    client.bucket("short", "c", field="input_ids", budget=BUDGET)
    made = client.mix("m", {"b": 1, "c": 1}, 20)
    assert [(one.samples, one.tokens) for one in made.sources][1] == (5, 120)
    batches = list(croupier.Loader("m", 4))
    keys = np.concatenate([batch.keys[batch.sources == 1] for batch in batches])
    assert sorted(keys[:60]) == sorted(keys[60:]) == [*range(5000, 5060)]
    found = client.explain("m", 5007, 4)
    assert len(found) == 2 and all(5007 in buckets(batches[o.step])[o.index] for o in found)
    for source in ("b", "m"):
        server.run("export", source, tmp_path / "out.parquet")
        assert pq.read_table(tmp_path / "out.parquet")["key"].to_pylist() == [
            key for batch in croupier.Loader(source, 5, shuffle=False) for key in batch.keys
        ]
    with pytest.raises(croupier.FailedPreconditionError, match="only one of them"):
        client.mix("new", {"b": 1, "docs": 1}, 20)


def test_buckets_from_the_command_line_and_in_samplers(server, client, documents):
    import croupier.torch

    assert "buckets" in server.run(
        "bucket", "docs", "c", "--field", "input_ids", "--budget", BUDGET
    )
    assert server.describe("c")["identity"] == client.describe("b").identity
    lines = server.stream("c", "--batch-size", 3)
    assert all(line["bucket_offsets"][-1] == len(line["keys"]) for line in lines)
    assert list(croupier.torch.BatchSampler("c", 3)) == [line["keys"] for line in lines]
    assert json.loads(server.run("get", "c", 9))["fields"]["input_ids"] == [documents[9]]
    with pytest.raises(croupier.InvalidArgumentError, match="BatchSampler"):
        list(croupier.torch.Sampler("c"))
    refusal = server.fails("bucket", "docs", "new", "--field", "input_ids", "--budget", 3)
    assert "has the length" in refusal and "raise the budget" in refusal
