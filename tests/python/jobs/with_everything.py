"""Trains a tiny language model on "corpus", and changes its weights after step 5.

Its arguments are a folder, the step after which its last rank is killed, and the processes of any
servers to kill after step 2. It resumes from the folder's last checkpoint, if there is one.
"""

import json
import os
import signal
import sys
from pathlib import Path

import torch
import transformers

import croupier
import croupier.hf

folder, (last_step, *doomed) = Path(sys.argv[1]), map(int, sys.argv[2:])
rank, ranks = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


class Events(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        if state.global_step == 2 and rank == 0:
            for pid in doomed:
                os.kill(pid, signal.SIGKILL)
        if state.global_step == 5:
            trainer.train_loader.reweight({"code": 240})
        if state.global_step == last_step:
            torch.distributed.barrier()
            if rank == ranks - 1:
                os.kill(os.getpid(), signal.SIGKILL)
            signal.pause()


def note(model, args, inputs):
    with (folder / f"packs-{rank}-of-{ranks}").open("a") as file:
        print(json.dumps(inputs["input_ids"].tolist()), file=file)
    (folder / f"pool-{rank}-of-{ranks}").write_text(json.dumps(trainer.train_loader.pool))


torch.manual_seed(0)
sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
config = transformers.LlamaConfig(vocab_size=1000, num_attention_heads=2, **sizes)
model = transformers.LlamaForCausalLM(config)
model.register_forward_pre_hook(note, with_kwargs=True)
arguments = transformers.TrainingArguments(
    folder,
    use_cpu=True,
    per_device_train_batch_size=6 // ranks,
    num_train_epochs=2,
    save_steps=4,
    optim="sgd",
    learning_rate=0.1,
    disable_tqdm=True,
)
data = croupier.Loader("corpus", 6 // ranks, run=folder.name)
trainer = croupier.hf.Trainer(model, arguments, train_dataset=data, callbacks=[Events()])
trainer.train(resume_from_checkpoint=any(folder.glob("checkpoint-*")))
if rank == 0:
    torch.save(model.state_dict(), folder / "model.pt")
if torch.distributed.is_initialized():
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
