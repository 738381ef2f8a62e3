"""TRL's SFTTrainer: Croupier's must train as the stock one does on the same rows."""

import json

import numpy as np
import pyarrow
import pytest

from .ranks import launch

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("ranks", [1, 2])
def test_text_tokens_and_packs_train_as_with_the_stock_trainer(client, tmp_path, home, ranks):
    random = np.random.default_rng(1)

    def texts():
        return [
            " " + " ".join(map(str, random.integers(60, size=2 + row % 5))) for row in range(12)
        ]

    def turn(role, content):
        return {"role": role, "content": content}

    chats = zip(texts(), texts(), strict=True)
    tables = {
        "text": {"text": texts()},
        "pairs": {"prompt": texts(), "completion": texts()},
        "chats": {"messages": [[turn("user", a), turn("assistant", b)] for a, b in chats]},
        "ids": {"input_ids": [random.integers(2, 64, 2 + row % 5).tolist() for row in range(12)]},
    }
    for name, table in tables.items():
        client.append(name, pyarrow.table(table))
    client.pack("ids", "packs", field="input_ids", length=16, mode="fit")
    client.bucket("ids", "buckets", field="input_ids", budget=16)
    (tmp_path / "tables").write_text(json.dumps(tables))
    lines = map(json.dumps, pyarrow.table(tables["pairs"]).to_pylist())
    (tmp_path / "pairs.jsonl").write_text("\n".join(lines))

    for pairs, error in launch(ranks, "with_sft.py", tmp_path):
        assert len(pairs) == 12 and "client.pack" in error
        for name, (ours, stock) in pairs.items():
            assert ours == pytest.approx(stock, rel=1e-6), name
