"""Shuffled batches for training jobs: each sample once, in one order at any topology."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from croupier import _exit, _native  # noqa: F401
from croupier._batch import Batch, Samples
from croupier._changes import Usage
from croupier._client import Client, Receipt
from croupier._credentials import Credentials
from croupier._field import Field
from croupier._history import Leg, Occurrence
from croupier._link import Files
from croupier._loader import Loader
from croupier._ragged import Ragged
from croupier._sample import Sample
from croupier._scores import ScoreReporter
from croupier._selector import Pipeline, Trigger
from croupier._server import Server, serve
from croupier._source import Annotation, MixedSource, Packing, SourceDetails, SourceInfo
from croupier._stats import Stats
from croupier._value_stats import ColumnStats, Distribution, ValueStats
from croupier.errors import (
    AbortedError,
    AlreadyExistsError,
    CroupierError,
    DataLossError,
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    OutOfRangeError,
    PermissionDeniedError,
    ResourceExhaustedError,
    TransformError,
    UnauthenticatedError,
    UnavailableError,
    UnimplementedError,
)

__version__ = _native.version

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "Annotation",
    "Batch",
    "Client",
    "ColumnStats",
    "Credentials",
    "CroupierError",
    "DataLossError",
    "DeadlineExceededError",
    "Distribution",
    "FailedPreconditionError",
    "Field",
    "Files",
    "InvalidArgumentError",
    "Leg",
    "Loader",
    "MixedSource",
    "NotFoundError",
    "Occurrence",
    "OutOfRangeError",
    "Packing",
    "PermissionDeniedError",
    "Pipeline",
    "Ragged",
    "Receipt",
    "ResourceExhaustedError",
    "Sample",
    "Samples",
    "ScoreReporter",
    "Server",
    "SourceDetails",
    "SourceInfo",
    "Stats",
    "TransformError",
    "Trigger",
    "UnauthenticatedError",
    "UnavailableError",
    "UnimplementedError",
    "Usage",
    "ValueStats",
    "serve",
]


if TYPE_CHECKING:
    from croupier import hf as hf
    from croupier import jax as jax
    from croupier import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        """Imports a framework's module only when it is asked for, since it imports that."""
        if name in ("hf", "jax", "torch"):
            return importlib.import_module(f"croupier.{name}")
        raise AttributeError(f"module 'croupier' has no attribute {name!r}")
