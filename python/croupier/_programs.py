"""The bundled programs, and the commands that an installation makes for them."""

import os
import signal
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent / "_dist" / "bin"


def _become(name: str) -> None:
    # Python ignores SIGPIPE, and the program would inherit that setting.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(PROGRAMS / name, [name, *sys.argv[1:]])


def client() -> None:
    _become("croupier")


def server() -> None:
    _become("croupier-server")
