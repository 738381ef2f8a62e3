"""The Python loader beside the C++ client."""

import functools
import subprocess
import time

import croupier
from measure import add_records, flags, loader, ratios, spread, time_epoch

RECORDS = [("160-byte records", 160, 4096), ("110 KB records", 110_000, 64)]


def time_peer(peer: "subprocess.Popen[str]", request: str, samples: int) -> float:
    assert peer.stdin and peer.stdout
    start = time.perf_counter()
    print(request, file=peer.stdin, flush=True)
    if peer.stdout.readline().strip() != str(samples):
        raise SystemExit("the C++ client did not read the whole epoch")
    return samples / (time.perf_counter() - start)


def against_cpp(gigabytes: float, rounds: int) -> None:
    for name, size, batch_size in RECORDS:
        print(f"Loader against the C++ client on {name}, batch {batch_size:,}", flush=True)
        samples = int(gigabytes * 1e9) // size
        pipes = subprocess.Popen(
            "read_epochs", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        with croupier.serve() as server, pipes as peer:
            add_records(server.address, "d", samples, size)
            batches = functools.partial(loader, server.address, "d", batch_size)
            cpp, python = [], []
            for epoch in range(rounds + 1):
                # The two clients take epochs in turn, so each finds just its first window in the
                # cache.
                request = f"{server.address} d {batch_size} {2 * epoch}"
                cpp.append(time_peer(peer, request, samples))
                python.append(time_epoch(batches, 2 * epoch + 1, samples)[1])
        del cpp[0], python[0]
        print(f"  C++, GB/s:    {spread(cpp, 1e9 / size)}")
        print(f"  Loader, GB/s: {spread(python, 1e9 / size)}")
        print(f"  % of C++:     {spread(ratios(python, cpp), 0.01)}; target 85")


if __name__ == "__main__":
    given = flags(__doc__).parse_args()
    against_cpp(given.gigabytes, given.rounds)
