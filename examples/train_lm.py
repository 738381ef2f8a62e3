"""Trains a tiny language model on what prepare_lm.py has made, under torchrun.

Kill it, and start it again on any number of ranks that divides the global batch. It prints the same
batches as a job that was never stopped.
"""

import argparse
import contextlib
import itertools
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from transformers import LlamaConfig, LlamaForCausalLM

import croupier

GLOBAL_BATCH, MICRO_BATCH = 6, 2
REWEIGHT_AFTER, SAVE_EVERY = 10, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--checkpoint", type=Path, default=Path("lm.pt"))
    flags = parser.parse_args()

    dist.init_process_group("gloo")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    network = LlamaForCausalLM(LlamaConfig(vocab_size=50257, num_attention_heads=2, **sizes))
    model = torch.nn.parallel.DistributedDataParallel(network)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    loader = croupier.Loader("corpus", MICRO_BATCH, global_batch=GLOBAL_BATCH)

    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": loader}
    step = 0
    if flags.checkpoint.exists():
        saved = torch.load(flags.checkpoint)
        step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    # The step's loss, its packs of code, and the sum of its tokens, which tells batches apart.
    totals = torch.zeros(3, dtype=torch.float64)
    for batch in itertools.chain.from_iterable(itertools.repeat(loader)):
        if step >= flags.steps:
            break
        inputs = batch.for_transformers()
        with contextlib.nullcontext() if batch.ends_step else model.no_sync():
            loss = model(**inputs, num_items_in_batch=batch.count_loss_tokens() or 1).loss
            # DDP averages over the ranks, and the loss is already divided by all their tokens.
            (loss * loader.world_size).backward()
        sums = [loss.item(), batch.sources.sum(), inputs["input_ids"].sum()]
        totals += torch.tensor(sums, dtype=torch.float64)
        if not batch.ends_step:
            continue

        optimizer.step()
        optimizer.zero_grad()
        step += 1
        if step == REWEIGHT_AFTER:
            loader.reweight({"code": 160})
        dist.all_reduce(totals)
        if loader.rank == 0:
            mean, code, tokens = totals.tolist()
            print(f"step {step}: code {code:.0f} tokens {tokens:.0f} loss {mean:.4f}", flush=True)
        totals.zero_()
        if loader.rank == 0 and step % SAVE_EVERY == 0:
            states = {name: part.state_dict() for name, part in parts.items()}
            torch.save(
                {"step": step, **states}, partial := flags.checkpoint.with_suffix(".partial")
            )
            partial.replace(flags.checkpoint)
    # Without the barrier, one of gloo's threads may still hold a tensor, and abort the exit.
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
