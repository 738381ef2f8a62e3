"""A pool against one server: bytes read, speed, cache, a lost server, and 1,024 ranks."""

import collections
import contextlib
import functools
import itertools
import json
import multiprocessing
import os
import resource
import signal
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import croupier
import limited_store
import s3_store
from croupier._server import Server
from limited_store import Endpoint
from measure import add_records, flags, in_turn, peak_bytes, ratios, spread

SERVERS, RANKS = 4, 1024
# The linked data is a model at a quarter of the usual size. A window has its usual 256
# partitions, since their number decides how evenly the servers share it.
LINKED_RECORD, PARTITION_SAMPLES, PARTITIONS, WINDOW, LINKED_BATCH = 4096, 64, 1024, 256, 64
LINKED_BYTES = LINKED_RECORD * PARTITION_SAMPLES * PARTITIONS
READ_RATE = 25e6
# The loop that loses a server wants half of what the pool can read, so the others can keep up.
STEP_SECONDS = LINKED_BATCH * LINKED_RECORD / (READ_RATE * SERVERS / 2)
FAULT_STEP = int(0.4 * LINKED_BYTES / LINKED_RECORD / LINKED_BATCH)
RECORD, BATCH, RANK_BATCH = 160, 4096, 256


def start_server(data: Path, *more: str) -> Server:
    return Server([f"--data={data}", "--read-only", "--listen=127.0.0.1:0", *more])


def addresses_of(servers: Sequence[Server]) -> str:
    return ",".join(server.address for server in servers)


def open_loader(
    addresses: str, batch_size: int, seed: int, source: str = "d", **more: Any
) -> croupier.Loader:
    more = {"rank": 0, "world_size": 1, "tail": "exact", **more}
    return croupier.Loader(
        source, batch_size, seed=seed, server=addresses, pool="," in addresses, **more
    )


def check_count(seen: int, samples: int) -> None:
    if seen != samples:
        raise SystemExit(f"the epoch had {seen} samples, and not {samples}")


def partition_loads(servers: Sequence[Server]) -> int:
    command = ["croupier", "status", "--json", "--server"]
    answers = (subprocess.check_output([*command, server.address]) for server in servers)
    return sum(int(json.loads(answer)["partition_loads"]) for answer in answers)


def busy_seconds(servers: Sequence[Server]) -> float:
    """Returns the processor time that the servers have taken so far."""
    ticks = 0
    for server in servers:
        fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
        ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")


class LinkedData:
    """An index of records in the store, which any number of servers can serve."""

    def __init__(self, index: Path) -> None:
        self._index = index
        self._content = np.random.default_rng(0).bytes(LINKED_BYTES)
        with limited_store.running(self._content, READ_RATE) as endpoint:
            os.environ.update(s3_store.variables(endpoint.server_port))
            with croupier.serve(index, link_roots=limited_store.ROOT) as server:
                croupier.Client(server.address).link(
                    "d",
                    limited_store.OBJECT,
                    format="records",
                    record_size=LINKED_RECORD,
                    partition_samples=PARTITION_SAMPLES,
                )

    @contextlib.contextmanager
    def served(self, count: int) -> Iterator[tuple[list[Server], list[Endpoint]]]:
        """Starts servers with empty caches, each with an endpoint of its own."""
        servers, endpoints = [], []
        with contextlib.ExitStack() as stack:
            for _ in range(count):
                endpoint = stack.enter_context(limited_store.running(self._content, READ_RATE))
                os.environ.update(s3_store.variables(endpoint.server_port))
                server = start_server(self._index, f"--link-root={limited_store.ROOT}")
                servers.append(stack.enter_context(server))
                endpoints.append(endpoint)
            yield servers, endpoints


def by_servers(linked: LinkedData, rounds: int) -> None:
    print(f"An epoch from a store that gives each server {READ_RATE / 1e6:g} MB/s")
    sent, largest, cores = (collections.defaultdict[int, list[float]](list) for _ in range(3))

    def epoch(count: int, seed: int) -> float:
        with linked.served(count) as (servers, endpoints):
            start, busy = time.perf_counter(), busy_seconds(servers) + time.process_time()
            batches = open_loader(addresses_of(servers), LINKED_BATCH, seed, window=WINDOW)
            check_count(sum(map(len, batches)), LINKED_BYTES // LINKED_RECORD)
            taken = time.perf_counter() - start
            cores[count].append((busy_seconds(servers) + time.process_time() - busy) / taken)
        each = [endpoint.sent_bytes() for endpoint in endpoints]
        sent[count].append(sum(each))
        largest[count].append(max(each) / sum(each))
        return LINKED_BYTES / taken

    counts = (1, 3, SERVERS)
    rates = in_turn({str(count): functools.partial(epoch, count) for count in counts}, rounds)
    print(f"  1 server, MB/s: {spread(rates['1'], 1e6)}")
    print(f"    bytes read, over the data's size: {spread(sent[1], LINKED_BYTES)}")
    for count in counts[1:]:
        own, target = rates[str(count)], "; target 3.4" if count == SERVERS else ""
        print(f"  {count} servers, MB/s: {spread(own, 1e6)}")
        print(f"    times one server's rate: {spread(ratios(own, rates['1']))}{target}")
        print(f"    times its bytes: {spread(ratios(sent[count], sent[1]))}; target 1.1 at most")
        print(f"    % that the busiest server read: {spread(largest[count], 0.01)}")
        print(f"    cores in use, with the store and the client: {spread(cores[count])}")


def lose_a_server(linked: LinkedData, fault: signal.Signals, seed: int) -> dict[str, float]:
    with linked.served(SERVERS) as (servers, endpoints):
        waits, seen = [], 0
        asked = time.perf_counter()
        try:
            for batch in open_loader(addresses_of(servers), LINKED_BATCH, seed, window=WINDOW):
                waits.append(time.perf_counter() - asked)
                seen += len(batch)
                if len(waits) == FAULT_STEP:
                    os.kill(servers[-1].pid, fault)
                time.sleep(STEP_SECONDS)
                asked = time.perf_counter()
        finally:
            os.kill(servers[-1].pid, signal.SIGKILL)
    check_count(seen, LINKED_BYTES // LINKED_RECORD)
    again = sum(endpoint.sent_bytes() for endpoint in endpoints) - LINKED_BYTES
    others = [read for endpoint in endpoints[:-1] for read in endpoint.reads]
    twice = sum(read.size for read in others) - sum(read.size for read in set(others))
    return {
        "the longest wait before, s": max(waits[1:FAULT_STEP]),
        "the longest wait after, s": max(waits[FAULT_STEP:]),
        "read again, MB": again / 1e6,
        "read again, % of its share of the data": 100 * again / (LINKED_BYTES / SERVERS),
        "read twice among the other servers, MB": twice / 1e6,
    }


def by_fault(linked: LinkedData, rounds: int) -> None:
    print(f"One of {SERVERS} servers is lost in mid-epoch; the targets are 2 s, and only its share")
    for name, fault in {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}.items():
        print_rounds(name, [lose_a_server(linked, fault, seed) for seed in range(rounds)])


def print_rounds(heading: str, rounds: Sequence[dict[str, float]]) -> None:
    print(f"  {heading}")
    for name in rounds[0]:
        print(f"    {name}: {spread(figures[name] for figures in rounds)}")


@contextlib.contextmanager
def serving(data: Path, count: int, cache: int) -> Iterator[list[Server]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(start_server(data, f"--cache={cache}")) for _ in range(count)]


def second_epoch(data: Path, samples: int, count: int, seed: int) -> dict[str, float]:
    with serving(data, count, samples * RECORD // 3) as servers:
        partitions = croupier.Client(servers[0].address).describe("d").partitions
        # A small --gigabytes makes a cache that the default window would not fit.
        window = min(WINDOW, partitions // 8)
        batches = open_loader(addresses_of(servers), BATCH, seed, window=window)
        check_count(sum(map(len, batches)), samples)
        first = partition_loads(servers)
        start, busy = time.perf_counter(), busy_seconds(servers)
        check_count(sum(map(len, batches)), samples)
        taken, busy = time.perf_counter() - start, busy_seconds(servers) - busy
        return {
            "reads of each partition in the first epoch": first / partitions,
            "in the second": (partition_loads(servers) - first) / partitions,
            "the second epoch, GB/s": samples * RECORD / taken / 1e9,
            "the servers' processor time, s/GB": busy / (samples * RECORD / 1e9),
        }


def by_cache(data: Path, samples: int, rounds: int) -> None:
    print("Data of three times one cache; the target is no read in the pool's second epoch")
    for name, count in {"1 server": 1, f"{SERVERS} servers": SERVERS}.items():
        print_rounds(name, [second_epoch(data, samples, count, seed) for seed in range(rounds)])


def read_in_lockstep(servers: str, ranks: int, samples: int, seed: int) -> dict[str, float]:
    """Reads two passes with a loader for each rank. This needs a process of its own.

    Only the second pass is timed, since the ranks fill their buffers while they start.
    """
    warnings.filterwarnings("ignore", "the loop has waited for data")
    idle, start = peak_bytes("self"), time.perf_counter()
    loaders = [
        open_loader(servers, RANK_BATCH, seed, "passes", rank=rank, world_size=ranks)
        for rank in range(ranks)
    ]
    steps = zip(*loaders, strict=True)
    next(steps)
    first = time.perf_counter() - start
    in_pass = samples // (ranks * RANK_BATCH)
    collections.deque(itertools.islice(steps, in_pass), maxlen=0)
    start, busy = time.perf_counter(), time.process_time()
    seen = sum(len(batch) for step in itertools.islice(steps, in_pass) for batch in step)
    check_count(seen, in_pass * ranks * RANK_BATCH)
    return {
        "M samples/s": seen / (time.perf_counter() - start) / 1e6,
        "the first step, s": first,
        "the clients' processor time, s/GB": (time.process_time() - busy) * 1e9 / seen / RECORD,
        "the clients' peak memory, MB for each rank": (peak_bytes("self") - idle) / ranks / 1e6,
    }


def least_cache(servers: int) -> int:
    """Applies the rule of "Sizing for 1,024 GPUs" in docs/reference/performance.md."""
    in_all = 2 * (RANKS * ((256 << 10) + 8 * RANK_BATCH * RECORD) + 2 * (WINDOW << 20))
    return max(in_all // servers, 1 << 30)


def by_ranks(data: Path, samples: int, count: int, cache: int, rounds: int) -> None:
    print(f"{RANKS:,} ranks against one, with {count} x {cache / 1e9:.1f} GB of cache; target 70%")

    def job(ranks: int, seed: int) -> dict[str, float]:
        spawn = multiprocessing.get_context("spawn")
        with serving(data, count, cache) as servers, ProcessPoolExecutor(1, spawn) as fresh:
            reading = fresh.submit(read_in_lockstep, addresses_of(servers), ranks, samples, seed)
            partitions = croupier.Client(servers[0].address).describe("d").partitions
            return reading.result() | {
                "a server's peak memory, MB": max(peak_bytes(one.pid) for one in servers) / 1e6,
                "reads of each partition": partition_loads(servers) / partitions,
            }

    one, many = zip(*((job(1, seed), job(RANKS, seed)) for seed in range(rounds)), strict=True)
    print_rounds("1 rank", one)
    print_rounds(f"{RANKS:,} ranks", many)
    share = ratios(*([figures["M samples/s"] for figures in side] for side in (many, one)))
    print(f"    % of one rank: {spread(share, 0.01)}")


def main() -> None:
    parser = flags(__doc__)
    parser.set_defaults(rounds=3)
    given = parser.parse_args()
    for name in [*filter(s3_store.is_setting, os.environ)]:
        del os.environ[name]
    # A pool never uses shared memory, so neither does the one server that it is compared with.
    os.environ["CROUPIER_TRANSPORT"] = "grpc"
    # Each rank has a connection to each server.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    samples = int(given.gigabytes * 1e9) // RECORD
    with tempfile.TemporaryDirectory() as folder:
        linked = LinkedData(Path(folder, "index"))
        by_servers(linked, given.rounds)
        by_fault(linked, given.rounds)
        data = Path(folder, "data")
        with croupier.serve(data) as server:
            add_records(server.address, "d", samples)
            croupier.Client(server.address).mix("passes", {"d": 1}, 4 * samples)
        by_cache(data, samples, given.rounds)
        for count, cache in [(1, least_cache(1)), (1, 8 << 30), (SERVERS, least_cache(SERVERS))]:
            by_ranks(data, samples, count, cache, given.rounds)


if __name__ == "__main__":
    main()
