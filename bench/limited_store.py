"""A stand-in for S3 that holds each of its readers to one rate.

It serves one object from memory, which takes far less of the processor than a real store would.
"""

import contextlib
import re
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

ROOT = "s3://data"
OBJECT = f"{ROOT}/records"


class Read(NamedTuple):
    start: int
    size: int


class Endpoint(ThreadingHTTPServer):
    """One reader's way to the object. Its reads take turns, as they would on a disk.

    Attributes:
        reads: The ranges that have been sent.
    """

    request_queue_size = 256

    def __init__(self, content: bytes, bytes_per_second: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.content = memoryview(content)
        self.reads: list[Read] = []
        self._rate = bytes_per_second
        self._lock = threading.Lock()
        self._busy_until = 0.0

    def await_turn(self, size: int) -> None:
        with self._lock:
            now = time.monotonic()
            self._busy_until = done = max(self._busy_until, now) + size / self._rate
        time.sleep(done - now)

    def sent_bytes(self) -> int:
        return sum(read.size for read in self.reads)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Endpoint

    def handle(self) -> None:
        # A reader may be killed at any time.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_HEAD(self) -> None:
        self.start_answer(200, len(self.server.content))

    def do_GET(self) -> None:
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not asked:
            self.send_error(501, "only ranges are served")
            return
        start = int(asked[1])
        part = self.server.content[start : int(asked[2]) + 1]
        self.server.await_turn(len(part))
        where = f"bytes {start}-{start + len(part) - 1}/{len(self.server.content)}"
        self.start_answer(206, len(part), where)
        self.server.reads.append(Read(start, len(part)))
        self.wfile.write(part)

    def start_answer(self, status: int, size: int, content_range: str = "") -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(size))
        self.send_header("ETag", '"unchanging"')
        self.send_header("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
        if content_range:
            self.send_header("Content-Range", content_range)
        self.end_headers()


@contextlib.contextmanager
def running(content: bytes, bytes_per_second: float) -> Iterator[Endpoint]:
    with Endpoint(content, bytes_per_second) as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield endpoint
        finally:
            endpoint.shutdown()
