"""The batches that models take."""

import json
import sys

import numpy as np
import pytest
import torch

import croupier

from ..helpers import JOBS, ROOT, run, started, torchrun

VOCABULARY = 40_000
X = -100


def tiny_model():
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY, num_attention_heads=2, initializer_range=0.5, **sizes
    )
    return transformers.LlamaForCausalLM(config).eval()


@pytest.fixture
def pack(client, corpus):
    """Returns one batch of all the packs of two documents, in which the first comes first."""
    corpus([4, 3])

    def pack(**options):
        for seed in range(20):
            name = f"{options} {seed}"
            client.pack("docs", name, field=["input_ids", "loss_mask"], seed=seed, **options)
            [batch] = croupier.Loader(name, 9, shuffle=False)
            if batch["input_ids"][0, 0] == 1000:
                return batch

    return pack


def test_what_transformers_takes(pack):
    batch = pack(length=5, overlap=1)
    given = batch.for_transformers()
    assert given.pop("use_cache") is False
    assert {name: (value.dtype, value.tolist()) for name, value in given.items()} == {
        "input_ids": (torch.int64, [[1000, 1001, 1002, 1003, 2000], [2001, 2002, 0, 0, 0]]),
        "labels": (torch.int64, [[X, 1001, X, 1003, X], [X, 2002, X, X, X]]),
        "position_ids": (torch.int64, [[0, 1, 2, 3, 0], [0, 1, 0, 1, 2]]),
    }
    assert batch.count_loss_tokens() == 3 and batch.count_loss_tokens(loss_mask=False) == 4
    flash = batch.torch().for_transformers(flash=True)
    assert flash["labels"].tolist() == [given["labels"].flatten().tolist()]
    for side in "qk":
        bounds, longest = flash[f"cu_seq_lens_{side}"], flash[f"max_length_{side}"]
        assert (bounds.dtype, bounds.tolist()) == (torch.int32, [0, 4, 5, 7, 10])
        assert (type(longest), longest) == (int, 4)


def test_what_megatron_and_torchtitan_take(pack):
    batch = pack(length=5, overlap=1)
    given = batch.for_megatron(loss_mask=False)
    assert {name: (value.dtype, value.tolist()) for name, value in given.items()} == {
        "tokens": (torch.int64, [[1000, 1001, 1002, 1003, 2000], [2001, 2002, 0, 0, 0]]),
        "labels": (torch.int64, [[1001, 1002, 1003, 2000, 2001], [2002, 0, 0, 0, 0]]),
        "loss_mask": (torch.float32, [[1, 1, 1, 0, 1], [1, 0, 0, 0, 0]]),
        "position_ids": (torch.int64, [[0, 1, 2, 3, 0], [0, 1, 0, 1, 2]]),
    }
    assert batch.count_loss_tokens(shifted=True, loss_mask=False) == 5
    inputs, labels = batch.for_torchtitan()
    assert labels.tolist() == [1001, X, 1003, X, X, 2002, X, X, X, X]
    assert inputs["input"].equal(given["tokens"].flatten())
    assert inputs["positions"].equal(given["position_ids"].flatten())
    assert pack(length=7).for_megatron()["loss_mask"].tolist() == [[1, 0, 1, 0, 0, 1, 0]]


def test_padding_and_empty_batches_have_no_targets(client, corpus):
    corpus([4, 3])
    client.pack("docs", "p", field="input_ids", length=8)
    for source in ("p", "docs"):
        for tail in ("pad", "exact"):
            [batch] = croupier.Loader(source, 1, rank=2, world_size=3, tail=tail)
            for flash in (False, True):
                assert (batch.for_transformers(flash=flash)["labels"] == X).all()
            mask = batch.for_megatron()["loss_mask"]
            assert mask.numel() and not mask.any()
    with pytest.raises(croupier.FailedPreconditionError, match="no process group"):
        batch.count_loss_tokens()
    counting = {"transform": croupier.Batch.count_loss_tokens, "rank": 0, "world_size": 2}
    with pytest.raises(croupier.FailedPreconditionError, match="in the training loop"):
        list(croupier.Loader("p", 1, **counting))


def test_a_field_that_may_be_a_mask_is_not_passed_over(client):
    tokens = [np.array(one, np.uint16) for one in ([5, 6, 7], [8, 9])]
    labels = [[X, X, 7], [8, 9]]
    client.append("d", {"input_ids": tokens, "reply": [[1, 1, 1], [1, 0]], "labels": labels})
    client.pack("d", "p", field=["input_ids", "reply", "labels"], length=3, mode="fit")
    for source in ("d", "p"):
        [batch] = croupier.Loader(source, 2, shuffle=False)
        with pytest.raises(croupier.InvalidArgumentError, match="loss_mask='reply'"):
            batch.for_transformers()
        assert batch.for_transformers(loss_mask="reply")["labels"].tolist() == [[X, X, 7], [X] * 3]
    [batch] = croupier.Loader("p", 2, fields=["input_ids"])
    with pytest.raises(croupier.InvalidArgumentError, match="segment_ids"):
        batch.for_transformers()


def test_masks_that_are_left_out_or_would_be_misread_are_refused(client, corpus):
    corpus([4, 3])
    client.pack("docs", "p", field=["input_ids", "loss_mask"], length=8)
    [batch] = croupier.Loader("p", 1, fields=["input_ids", "segment_ids"])
    with pytest.raises(croupier.InvalidArgumentError, match="leaves out 'loss_mask'"):
        batch.count_loss_tokens()
    assert batch.count_loss_tokens(loss_mask=False) == 5

    def given(name, values):
        client.append(name, {"input_ids": [[0, 0, 5, 6]], name: [values]})
        return next(iter(croupier.Loader(name, 1))).for_transformers()

    padded = given("attention_mask", [0, 0, 1, 1])
    assert padded["labels"].tolist() == [[X, X, X, 6]]
    assert padded["position_ids"].tolist() == [[0, 1, 0, 1]]
    with pytest.raises(croupier.InvalidArgumentError, match="shifted already"):
        given("labels", [0, 5, 6, 7])
    with pytest.raises(croupier.InvalidArgumentError, match="other values than 0 and 1"):
        given("loss_mask", [0, 0.5, 1, 1])


def test_each_document_has_the_logits_that_it_has_alone(client, corpus):
    documents = corpus([5, 1, 9, 16, 2, 7, 3, 1, 12])
    client.pack("docs", "p", field="input_ids", length=16, mode="fit")
    [batch] = croupier.Loader("p", 9)
    model = tiny_model()
    for flash in (False, True):
        logits = model(**batch.for_transformers(flash=flash)).logits.reshape(len(batch), 16, -1)
        for row, keys in enumerate(batch["document_keys"]):
            for number, key in enumerate(keys, 1):
                alone = model(torch.tensor([documents[key]])).logits[0]
                packed = logits[row][batch["segment_ids"][row] == number]
                torch.testing.assert_close(packed, alone, atol=1e-3, rtol=1e-3)
    # The same tokens without their positions do see each other.
    joined = model(batch.for_transformers()["input_ids"]).logits
    assert not torch.allclose(joined, logits, atol=0.1)


def test_the_loss_is_exact_under_ddp_and_ranks_that_differ_are_refused(client, corpus):
    corpus(np.arange(40) % 11)
    client.pack("docs", "p", field=["input_ids", "loss_mask"], length=8)
    client.mix("m", {"p": 1}, 17)
    output = run(torchrun(2, JOBS / "accumulate.py"))
    results = [json.loads(line) for line in output.splitlines()]
    labels = [batch.for_transformers()["labels"] for batch in croupier.Loader("m", 6)]
    for result in results:
        assert result["means"] == pytest.approx([one[one != X].double().mean() for one in labels])
    assert sorted(result["refused"] for result in results) == [False, True]


@pytest.mark.slow
def test_the_example_is_killed_and_goes_on_with_the_same_batches(
    start_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("CROUPIER_SERVER", start_server("--link-root", tmp_path).address)
    monkeypatch.chdir(tmp_path)
    run([sys.executable, ROOT / "examples/prepare_lm.py"])

    def train(ranks, checkpoint, steps):
        flags = ["--checkpoint", checkpoint, "--steps", steps]
        return torchrun(ranks, ROOT / "examples/train_lm.py", *flags)

    with started(train(2, "killed.pt", 1000)) as job:
        before = [job.stdout.readline().rstrip() for _ in range(17)]
    saved = torch.load("killed.pt")["step"]
    resumed = run(train(3, "killed.pt", saved + 6)).splitlines()
    unbroken = run(train(2, "unbroken.pt", saved + 6)).splitlines()
    assert saved >= 15 and len(resumed) == 6
    for lines, same in [(before, unbroken[:17]), (resumed, unbroken[saved:])]:
        for line, other in zip(lines, same, strict=True):
            (batch, loss), (wanted, its_loss) = line.split(" loss "), other.split(" loss ")
            assert batch == wanted and float(loss) == pytest.approx(float(its_loss), abs=2e-3)
