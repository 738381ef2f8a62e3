"""What a batch gives: views, ragged fields, nulls and tensors."""

import collections
import copy
import gc
import pickle

import numpy as np
import pytest
import torch

import croupier
from croupier import Loader

pytestmark = pytest.mark.usefixtures("each_transport")


@pytest.fixture
def batch(client):
    columns = {
        "image": np.arange(18, dtype=np.uint8).reshape(3, 2, 3),
        "tokens": [np.array(row, np.uint16) for row in ([1, 2], [], [3, 4, 5])],
        "frames": [np.ones((rows, 2), np.float32) for rows in (1, 2, 0)],
        "text": ["é", None, ""],
        "score": [0.5, None, 2.0],
        "half": torch.tensor([1.5, -2, 3], dtype=torch.bfloat16),
    }
    client.append("d", columns, labels=[7, 8, 9], weights=[1, 2, 3])
    return next(iter(Loader("d", 3, shuffle=False)))


def test_columns_are_typed_arrays_by_name(batch):
    assert batch["image"] is batch.image and batch["labels"] is batch.labels
    assert (batch.image.shape, batch.image.dtype) == ((3, 2, 3), np.uint8)
    assert isinstance(batch.keys[0], np.int64) and batch.weights.dtype == np.float32
    assert batch.timestamps is None and "image" in batch
    assert batch.text.tolist() == ["é", None, ""]
    assert (batch.score.tolist(), batch.nulls["score"].tolist()) == ([0.5, 0, 2], [0, 1, 0])
    with pytest.raises(KeyError, match="image"):
        batch["imag"]
    with pytest.raises(TypeError, match="by name"):
        _, _ = batch


def test_only_the_fields_asked_for_arrive(batch):
    assert [*next(iter(Loader("d", 3, fields=["text", "image"]))).fields] == ["text", "image"]
    assert next(iter(Loader("d", 3, fields=[]))).fields == {}


@pytest.mark.parametrize("tensors", [False, True])
def test_ragged_fields_come_flat_or_padded(batch, tensors):
    batch = batch.torch() if tensors else batch
    tokens = batch["tokens"]
    assert (tokens.values.tolist(), tokens.offsets.tolist()) == ([1, 2, 3, 4, 5], [0, 2, 2, 5])
    padded, mask = tokens.padded(9, length=4)
    assert padded.tolist() == [[1, 2, 9, 9], [9, 9, 9, 9], [3, 4, 5, 9]]
    assert mask.sum(1).tolist() == [2, 0, 3] and tokens[-1].tolist() == [3, 4, 5]
    assert batch.frames.padded()[0].tolist() == [[[1, 1], [0, 0]], [[1, 1]] * 2, [[0, 0]] * 2]
    assert list(batch.text) == ["é", None, ""]
    with pytest.raises(ValueError, match="3 rows"):
        tokens.padded(length=2)
    with pytest.raises(ValueError, match="padded"):
        np.asarray(tokens)


def test_an_empty_batch_has_every_column(batch):
    [empty] = Loader("d", 1, rank=3, world_size=4, tail="exact")
    for each in (empty, empty.torch(), pickle.loads(pickle.dumps(empty.torch()))):
        assert (len(each), each.image.shape, each.labels.shape) == (0, (0, 2, 3), (0,))
        assert each.frames.padded()[0].shape == (0, 0, 2) and each.seeds.shape == (0,)


def test_views_copy_nothing_and_outlive_their_loader(client):
    data = np.random.default_rng(0).integers(0, 255, (400, 100_000), np.uint8)
    client.append("d", data)
    kept = [(b.keys, b["data"]) for b in Loader("d", 8) if b.step % 5 == 0]
    gc.collect()
    assert sum(map(len, Loader("d", 8, seed=1))) == 400
    for keys, values in kept:
        assert not values.flags.owndata and (values == data[keys]).all()


def test_tensors_share_the_memory_and_keep_the_types(batch):
    tensors = batch.torch()
    assert tensors.image.data_ptr() == batch.image.ctypes.data
    assert (tensors.half.dtype, tensors.half.tolist()) == (torch.bfloat16, [1.5, -2, 3])
    assert tensors.mask.dtype == torch.bool and tensors.seeds.tolist() == batch.seeds.tolist()
    assert isinstance(batch.image, np.ndarray)


def test_every_column_moves_to_a_device(batch):
    batch["flipped"] = batch.image[:, ::-1]
    batch["names"] = ["a", "b", "c"]
    for moved in (batch.torch("meta"), batch.torch().to("meta")):
        parts = [moved.keys, moved.flipped, moved.tokens.offsets, moved.nulls["text"], moved.mask]
        assert {part.device.type for part in parts} == {"meta"} and moved.names == ["a", "b", "c"]
    with pytest.raises(TypeError, match="keys"):
        batch.to(torch.bfloat16)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="pinned memory needs a GPU")
def test_pinned_tensors_reach_the_gpu(batch):
    assert batch.pin_memory().tokens.values.is_pinned()
    assert batch.torch("cuda", pin_memory=True).image.tolist() == batch.image.tolist()


def test_copies_and_pickles_are_whole(batch):
    for original in (batch, batch.torch()):
        for each in (
            copy.copy(original),
            copy.deepcopy(original),
            pickle.loads(pickle.dumps(original)),
        ):
            assert isinstance(each, croupier.Batch) and type(each.image) is type(original.image)
            assert each.tokens.tolist() == [[1, 2], [], [3, 4, 5]]
            assert each.torch().half.tolist() == [1.5, -2, 3]
            assert each.seeds.tolist() == batch.seeds.tolist()


@pytest.mark.parametrize("tensors", [False, True])
def test_a_batch_unpacks_into_its_fields_and_its_keys_stay_an_array(fill, tensors):
    fill(3)
    [batch] = croupier.Loader("d", 3, shuffle=False)
    batch = batch.torch() if tensors else batch
    assert (lambda x: x)(**batch) is batch["x"]
    assert [list(each) for each in (dict(batch), {**batch})] == [["x"], ["x"]]
    assert type(batch.keys) is type(batch["keys"]) is type(batch["x"])
    asked = getattr(batch, "keys", None)
    assert asked.tolist() == pickle.loads(pickle.dumps(asked)).tolist() == [0, 1, 2]
    # Within an assert, pytest would fetch the attribute first and call it later.
    names = batch.keys()
    assert list(names) == list(collections.UserDict(batch)) == ["x"]
    assert [name for name, _ in batch.items()] == ["x"] and batch.get("y") is None
    # The interpreter specialises an instruction that runs often.
    assert {(type(batch.keys), *dict(batch)) for _ in range(1000)} == {(type(batch["x"]), "x")}
    with pytest.raises(TypeError, match="by name"):
        x, labels = batch


@pytest.mark.slow
def test_a_compiled_function_reads_the_keys(fill):
    fill(3)
    [batch] = croupier.Loader("d", 3, shuffle=False)
    compiled = torch.compile(lambda batch: batch.keys + 1, fullgraph=True, backend="eager")
    assert compiled(batch.torch()).tolist() == [1, 2, 3]


def test_uint16_tokens_reach_an_embedding_in_one_step(client):
    client.append("d", {"tokens": np.array([[1, 65535]], np.uint16)})
    [batch] = croupier.Loader("d", 1)
    table = torch.nn.Embedding.from_pretrained(torch.arange(65536.0)[:, None])
    assert table(batch.torch()["tokens"].long()).flatten().tolist() == [1, 65535]
