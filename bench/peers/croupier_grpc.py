"""Croupier's Python loader without shared memory, as it runs between hosts."""

import functools

from peers import croupier_loader

WORKERS = croupier_loader.WORKERS

write = croupier_loader.write
read = functools.partial(croupier_loader.read, transport="grpc")
