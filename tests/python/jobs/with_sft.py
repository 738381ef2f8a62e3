"""Croupier's SFTTrainer and Trainer on text, tokens and packs, beside the stock SFTTrainer."""

import json
import sys
from pathlib import Path

import datasets
import tokenizers
import torch
import transformers
import trl

import croupier
import croupier.hf

datasets.disable_progress_bars()
folder = Path(sys.argv[1])
tables = json.loads((folder / "tables").read_text())
TEMPLATE = (
    "{% for m in messages %}{{ m.role }} {% if m.role == 'assistant' %}{% generation %}"
    "{{ m.content }} <eos> {% endgeneration %}{% else %}{{ m.content }} {% endif %}{% endfor %}"
    "{% if add_generation_prompt %}assistant {% endif %}"
)


def tokenizer():
    words = ["<pad>", "<eos>", "user", "assistant", *map(str, range(60))]
    numbers = {word: number for number, word in enumerate(words)}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(numbers, unk_token="<pad>"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="<eos>", chat_template=TEMPLATE
    )


def model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(
        vocab_size=64, num_attention_heads=2, initializer_range=0.3, **sizes
    )
    return transformers.LlamaForCausalLM(config)


def outcome(kind, data, batch=3, **arguments):
    """The loss before an epoch in the source's order, and a sum of the weights after it."""
    args = trl.SFTConfig(
        str(folder / "out"),
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        per_device_train_batch_size=batch,
        per_device_eval_batch_size=batch,
        train_sampling_strategy="sequential",
        num_train_epochs=1,
        optim="sgd",
        learning_rate=0.1,
        save_strategy="no",
        disable_tqdm=True,
        **arguments,
    )
    # A stock trainer that evaluates first does not wrap its model in DDP, so each has its own.
    parts = {"train_dataset": data, "eval_dataset": data, "processing_class": tokenizer()}
    loss = kind(model(), args, **parts).evaluate()["eval_loss"]
    trainer = kind(model(), args, **parts)
    trainer.train()
    return [loss, sum(weights.square().sum().item() for weights in trainer.model.parameters())]


def stock(name, **arguments):
    return outcome(trl.SFTTrainer, datasets.Dataset.from_dict(tables[name]), **arguments)


SFT = croupier.hf.SFTTrainer
OPTIONS = {
    "text": {"max_length": 4},
    "pairs": {},
    "chats": {"assistant_only_loss": True},
    "ids": {},
}
pairs = {name: [outcome(SFT, name, **each), stock(name, **each)] for name, each in OPTIONS.items()}
# Some prompts fill the whole length, and stock TRL drops those samples.
short = {"max_length": 5, "batch": 1}
if not torch.distributed.is_initialized():
    losses = outcome(SFT, "pairs", **short)[0], stock("pairs", **short)[0]
    assert abs(losses[0] - losses[1]) < 1e-5, losses
pairs["loader"] = [outcome(SFT, croupier.Loader("pairs", 3)), pairs["pairs"][1]]
pairs["files"] = [outcome(SFT, croupier.Files(str(folder / "pairs.jsonl"))), pairs["pairs"][1]]
# One step has all the documents, whether they are packed, bucketed or apart.
ranks = trl.SFTConfig(str(folder / "out"), use_cpu=True, bf16=False)
apart = stock("ids", batch=12 // ranks.world_size)
for kind in (SFT, croupier.hf.Trainer):
    for name in ("ids", "packs", "buckets"):
        trained = outcome(kind, name, batch=12 // ranks.world_size)[1]
        pairs[f"{kind.__name__} on {name}"] = [[trained], apart[1:]]
try:
    outcome(SFT, "text", packing=True)
except croupier.InvalidArgumentError as error:
    Path(folder, f"rank-{ranks.process_index}").write_text(json.dumps([pairs, str(error)]))
if torch.distributed.is_initialized():
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
