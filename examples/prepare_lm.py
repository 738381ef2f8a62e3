"""Tokenizes prose and code with GPT-2's tokenizer, then links, packs and mixes them.

The text is that of Python's own help topics and modules (Python Software Foundation License).
"""

import sysconfig
from pathlib import Path
from pydoc_data.topics import topics

import pyarrow as pa
import pyarrow.parquet as pq
from transformers import AutoTokenizer

import croupier

LENGTH = 128


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2", model_max_length=10**9)
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-f]*.py"))
    texts = {"prose": list(topics.values()), "code": [path.read_text("utf-8") for path in modules]}
    client = croupier.Client()
    for name, documents in texts.items():
        file = Path(f"{name}.parquet")
        if not file.exists():
            tokens = pa.array(tokenizer(documents)["input_ids"], pa.list_(pa.uint16()))
            pq.write_table(pa.table({"input_ids": tokens}), file)
        client.link(f"{name}-documents", file, exist_ok=True)
        made = client.pack(
            f"{name}-documents",
            name,
            field="input_ids",
            length=LENGTH,
            eos=tokenizer.eos_token_id,
            exist_ok=True,
        )
        assert made.packing
        print(f"{name}: {made.packing.tokens} tokens in {made.samples} packs")
    client.mix("corpus", {"prose": 80, "code": 20}, 100_000, in_tokens=True, exist_ok=True)


if __name__ == "__main__":
    main()
