"""Each rank stands for a host, with a $CROUPIER_HOME and a copy of the files of its own."""

import json
import os
import sys
from pathlib import Path

import torch.distributed

import croupier

torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
os.environ["CROUPIER_HOME"] += f"-{rank}"
folder = Path(sys.argv[1])

loader = croupier.Loader(croupier.Files(folder / f"{rank}/same", keys="id"), 6)
result = {"keys": [key for batch in loader for key in batch.keys.tolist()], "error": ""}
try:
    len(croupier.Loader(croupier.Files(folder / f"{rank}/other"), 6, run="job"))
except croupier.FailedPreconditionError as error:
    result["error"] = str(error)
(folder / f"{rank}.json").write_text(json.dumps(result))
torch.distributed.barrier()
torch.distributed.destroy_process_group()
