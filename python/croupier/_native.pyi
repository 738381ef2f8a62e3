"""The C++ client. Calls that wait release the GIL, and heed signals."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from croupier._append.request import Request

_Array: TypeAlias = NDArray[Any]
# Name, dtype, shape and nullable, as croupier.Field has them.
FieldRecord: TypeAlias = tuple[str, str, tuple[int | None, ...], bool]
# Labels (0 none, 1 integers, 2 named), timestamps, weights, range, fields.
SchemaRecord: TypeAlias = tuple[int, bool, bool, bool, list[FieldRecord]]
# Values, offsets and nulls.
FieldArrays: TypeAlias = tuple[_Array, _Array | None, _Array | None]
# Keys, labels, timestamps, weights, fields, sources.
Views: TypeAlias = tuple[
    _Array, _Array | None, _Array | None, _Array | None, list[FieldArrays], _Array | None
]
# Name, samples, partitions, bytes, identity, kind, dataset.
_Summary: TypeAlias = tuple[str, int, int, int, str, int, str]
# Step, global step, position, padding, global real samples, cursor.
BatchRecord: TypeAlias = tuple[Views, int, int, int, int, int, str]

version: str

class Cursor:
    epoch: int
    position: int
    step: int
    global_step: int
    @property
    def length(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def shuffle(self) -> bool: ...
    @staticmethod
    def decode(text: str, /) -> Cursor: ...
    @staticmethod
    def of_range(length: int, seed: int, shuffle: bool, window: int | None, /) -> Cursor: ...
    def encode(self) -> str: ...
    def check(self, seed: int | None, shuffle: bool | None, window: int | None, /) -> None:
        """Raises if a setting that is given contradicts the cursor's."""

class Seat:
    def __init__(
        self, batch_size: int, world_size: int, rank: int, workers: int, worker: int, tail: int, /
    ) -> None: ...
    @property
    def batch_size(self) -> int: ...
    @property
    def world_size(self) -> int: ...
    @property
    def rank(self) -> int: ...
    @property
    def workers(self) -> int: ...
    @property
    def worker(self) -> int: ...

class Deal:
    @staticmethod
    def resume(start: Cursor, seat: Seat, /) -> Deal: ...
    @staticmethod
    def seek(start: Cursor, seat: Seat, /) -> Deal:
        """Like `resume`, but with the step counts of a job that always had this seat."""
    @property
    def start(self) -> Cursor: ...
    @property
    def seat(self) -> Seat: ...
    @property
    def steps(self) -> int: ...
    def after(self, taken: int, /) -> Cursor: ...
    def skip(self, steps: int, /) -> Cursor: ...

class RangeOrder:
    def __init__(self, deal: Deal, /) -> None: ...
    def keys(self, first: int, steps: int, /) -> NDArray[np.int64]: ...

class ReaderOptions: ...

def reader_options(
    source: str,
    seat: Seat,
    cursor: str | None,
    seed: int | None,
    shuffle: bool | None,
    window: int | None,
    epoch: int | None,
    run: str,
    follow: bool,
    fields: Sequence[str] | None,
    keys_only: bool,
    prefetch: int,
    probe: bool,
) -> ReaderOptions: ...

class Reader:
    @property
    def cursor(self) -> str: ...
    @property
    def schema(self) -> SchemaRecord: ...
    @property
    def transport(self) -> str | None: ...
    def next(self) -> BatchRecord | None: ...
    def keys(self, steps: int, /) -> NDArray[np.int64]: ...

class Client:
    def __init__(
        self,
        server: str,
        retry_timeout: float,
        connect_timeout: float,
        credentials: Sequence[str],
        transport: int | None = None,
        /,
    ) -> None: ...
    def read(self, options: ReaderOptions, /) -> Reader: ...
    def get(
        self, source: str, keys: NDArray[np.int64], fields: Sequence[str] | None, /
    ) -> tuple[SchemaRecord, Views]: ...
    def describe(
        self, source: str, /
    ) -> tuple[_Summary, SchemaRecord, list[str], dict[int, int], int, str]:
        """Returns the summary, schema, label names and counts, epoch samples and mixture JSON."""
    def sources(self) -> list[_Summary]: ...
    def delete(self, source: str, force: bool, /) -> None: ...
    def delete_run(self, run: str, /) -> None: ...

def find_topology(rank: int | None, world_size: int | None, /) -> tuple[int, int]: ...
def sample_seeds(
    seed: int, epoch: int, length: int, position: int, count: int, /
) -> NDArray[np.int64]: ...

# The functions below take and return the messages of selector.proto and history.proto as JSON.
def select(
    client: Client,
    request: str,
    keys: _Array | None,
    weights: _Array | None,
    except_keys: _Array | None,
    /,
) -> tuple[int, int]: ...
def create_pipeline(client: Client, settings: str, /) -> str: ...
def describe_pipeline(client: Client, pipeline: str, /) -> str: ...
def pipelines(client: Client, /) -> list[str]: ...
def delete_pipeline(client: Client, pipeline: str, /) -> None: ...
def trigger(client: Client, pipeline: str, request_id: str, /) -> str: ...
def wait_for_trigger(client: Client, pipeline: str, trigger: int, timeout: float, /) -> str: ...
def mix(client: Client, request: str, /) -> None: ...
def report_scores(
    client: Client, source: str, name: str, keys: _Array, scores: _Array, sources: _Array | None, /
) -> None: ...
def scores(client: Client, source: str, name: str, keys: _Array, /) -> NDArray[np.float32]: ...
def score_names(client: Client, source: str, /) -> list[str]: ...
def delete_scores(client: Client, source: str, name: str, /) -> None: ...
def explain(client: Client, options: ReaderOptions, key: int, /) -> str: ...
def explain_run(client: Client, run: str, key: int, /) -> str: ...
def legs(client: Client, run: str, /) -> list[str]: ...
def replay(
    client: Client,
    run: str,
    step: int,
    rank: int | None,
    leg: int | None,
    fields: Sequence[str] | None,
    /,
) -> tuple[str, bool, int | None, SchemaRecord, list[BatchRecord]]:
    """Returns the step's cursor, FoundStep's two doubts, the schema and the batches."""

def skip(client: Client, options: ReaderOptions, steps: int, /) -> str: ...

# Each returns the samples appended, the dataset's length, and whether the request id was known.
def append(
    client: Client, dataset: str, request: Request, partition_samples: int, request_id: str, /
) -> tuple[int, int, bool]: ...
def append_range(
    client: Client, dataset: str, count: int, fault: str, partition_samples: int, request_id: str, /
) -> tuple[int, int, bool]: ...
def from_cbor(data: bytes, /) -> Any: ...
