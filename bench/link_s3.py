"""The part of link_bench.py that reads from S3, through a relay that delays each request."""

import asyncio
import multiprocessing
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import croupier
import s3_store
from measure import in_turn, ratios, seconds, spread

DELAY = 0.02
PART = 8 << 20


def relay(listener: socket.socket, store: int, sent: Any) -> None:
    """Passes on each connection's bytes, and counts those of the answers."""

    async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter, asks: bool) -> None:
        try:
            while data := await source.read(1 << 20):
                if asks:
                    await asyncio.sleep(DELAY)
                else:
                    sent.value += len(data)
                sink.write(data)
                await sink.drain()
        except ConnectionError:
            pass
        sink.close()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection("127.0.0.1", store, limit=1 << 20)
        await asyncio.gather(pump(reader, requests, True), pump(answers, writer, False))

    async def forever() -> None:
        await (await asyncio.start_server(serve, sock=listener, backlog=256)).serve_forever()

    asyncio.run(forever())


def download(port: int, keys: list[str], _: int) -> float:
    """Fetches the objects in parts of 8 MiB, 16 at a time, and keeps nothing."""
    store = s3_store.connect(port)
    files = [store.open_input_file(key) for key in keys]
    parts = [(file, at) for file in files for at in range(0, file.size(), PART)]
    with ThreadPoolExecutor(16) as pool:
        return seconds(lambda: sum(pool.map(lambda p: len(p[0].read_at(PART, p[1])), parts)))


def measure(scratch: Path, folders: dict[str, Path], rounds: int) -> None:
    print(f"A shuffled epoch from S3, with {DELAY * 1000:g} ms added to each request")
    for name in [*filter(s3_store.is_setting, os.environ)]:
        del os.environ[name]
    context = multiprocessing.get_context("spawn")
    sent = context.Value("q", 0, lock=False)
    with (
        s3_store.running(scratch / "s3") as direct,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        port = listener.getsockname()[1]
        os.environ.update(s3_store.variables(port))
        process = context.Process(target=relay, args=(listener, direct, sent), daemon=True)
        process.start()
        store = s3_store.connect(direct)
        store.create_dir("data")
        for name, folder in folders.items():
            keys = []
            for file in sorted(folder.iterdir()):
                keys.append(f"data/{folder.name}/{file.name}")
                with store.open_output_stream(keys[-1], compression=None) as stream:
                    stream.write(file.read_bytes())
            size = sum(file.stat().st_size for file in folder.iterdir())
            compare(
                scratch / "index",
                name,
                f"s3://data/{folder.name}",
                size,
                sent,
                partial(download, port, keys),
                rounds,
            )
        process.terminate()


def compare(
    index: Path, name: str, address: str, size: int, sent: Any, bare: Any, rounds: int
) -> None:
    fetched = []

    def epoch(number: int) -> float:
        with croupier.serve(index, link_roots="s3://data") as server:
            croupier.Client(server.address).link(name, address, exist_ok=True)
            before = sent.value
            loader = croupier.Loader(name, 64, seed=number, server=server.address)
            taken = seconds(lambda: sum(map(len, loader)))
            fetched.append((sent.value - before) / size)
            return taken

    times = in_turn({"Croupier": epoch, "a parallel download": bare}, rounds)
    print(f"  {name}")
    for entrant, taken in times.items():
        print(f"    {entrant}, MB/s: {spread(size / one / 1e6 for one in taken)}")
    share = ratios(times["a parallel download"], times["Croupier"])
    print(f"    % of the download: {spread(share, 0.01)}; target 70")
    print(f"    bytes fetched, over the files' size: {spread(fetched)}; target 1.2 at most")
