import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
JOBS = Path(__file__).parent / "jobs"


def keys(batches):
    """Each batch's keys, having checked that its payload is what `fill` gave them."""
    lists = []
    for batch in batches:
        lists.append(batch.keys.tolist())
        assert batch["x"].tolist() == [[3 * key, -key] for key in lists[-1]]
        assert batch.labels.tolist() == [key % 10 for key in lists[-1]]
    return lists


def flat(lists):
    return [item for each in lists for item in each]


def stored(state):
    """A state as it comes back from a file."""
    return json.loads(json.dumps(state))


def script(code, *args):
    return [sys.executable, "-c", textwrap.dedent(code), *map(str, args)]


def torchrun(ranks, program, *args):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--rdzv-backend=c10d"]
    local = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    return [*launcher, *local, str(program), *map(str, args)]


@contextlib.contextmanager
def started(command, **options):
    """A process that cannot outlast the test, nor can its group."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, process_group=0, **pipes, **options) as process:
        try:
            yield process
        finally:
            # torchrun ends its ranks on this signal, and they have groups of their own.
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(command, succeeds=True, timeout=300, **options):
    """Runs a command, and returns its output, or its errors if it is meant to fail."""
    with started(command, **options) as process:
        output, errors = process.communicate(timeout=timeout)
    assert (process.returncode == 0) == succeeds, (process.returncode, output, errors[-6000:])
    return output if succeeds else errors
