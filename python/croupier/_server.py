"""A server of one's own, for a script, a notebook or a test."""

import atexit
import os
import subprocess
import tempfile
from collections.abc import Iterable
from typing import Self

from croupier._programs import PROGRAMS
from croupier.errors import FailedPreconditionError


class Server:
    """A running croupier-server, from `serve`.

    Attributes:
        address: What to pass as `server=`.
        pid: The server's process id.
    """

    def __init__(self, flags: list[str]) -> None:
        self._owner = os.getpid()
        # A pipe that nobody read would block the server once it was full.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            self._process = subprocess.Popen(
                [PROGRAMS / "croupier-server", f"--parent={self._owner}", *flags],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                # Ctrl-C is for the caller, who may still want to save a state.
                start_new_session=True,
            )
            self.pid = self._process.pid
            atexit.register(self.close)
            assert self._process.stdout
            with self._process.stdout as output:
                self.address = output.readline().removeprefix("listening on ").strip()
            if not self.address:
                self.close()
                log.seek(0)
                raise FailedPreconditionError(log.read().strip() or "the server did not start")

    def close(self) -> None:
        """Stops the server and waits for it. In a forked child it does nothing."""
        if os.getpid() == self._owner:
            atexit.unregister(self.close)
            self._process.terminate()
            self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def serve(
    data_dir: str | os.PathLike[str] | None = None,
    *,
    cache: int | str | None = None,
    link_roots: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
) -> Server:
    """Starts the bundled server on a free loopback port, for use in a `with` statement.

    It stops when this process ends, however that happens.

    Args:
        data_dir: Where the datasets stay. With None they are deleted when the server stops.
        cache: The server's memory for partitions, in bytes or as in "4GiB".
        link_roots: The folders and s3:// prefixes whose files may be linked.
    """
    flags = ["--scratch" if data_dir is None else f"--data={os.path.abspath(data_dir)}"]
    if cache is not None:
        flags.append(f"--cache={cache}")
    roots = [link_roots] if isinstance(link_roots, str | os.PathLike) else link_roots
    flags += [f"--link-root={os.fspath(root)}" for root in roots]
    return Server([*flags, "--listen=127.0.0.1:0"])
