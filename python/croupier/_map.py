"""The part of `Client` that stores a function's results as an annotation."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from croupier import _job, _native
from croupier._append.request import Shaping
from croupier._batch import Batch
from croupier._field import Field
from croupier._mapping.code import code_hash
from croupier._mapping.draft import Draft
from croupier._mapping.results import Function
from croupier._mapping.worker import Job, Worker
from croupier._selector import Selector
from croupier._settings import field_names, text, whole
from croupier._source import SourceDetails
from croupier.errors import FailedPreconditionError, InvalidArgumentError


class Mapper(Selector):
    _options: tuple[Any, ...]

    def map(
        self,
        source: str,
        name: str,
        function: Callable[[Batch], Mapping[str, Any]],
        fields: Iterable[str] | None = None,
        *,
        batch_size: int = 256,
        labels: str | None = None,
        weights: str | None = None,
        types: Mapping[str, Field] | None = None,
        version: str | None = None,
        exist_ok: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        patience: float = 30,
    ) -> SourceDetails:
        """Runs a function over a source's batches, and stores its results as an annotation.

        Every rank of a job makes the call, maps its share, and returns once the annotation exists.
        After a kill or an exception, the same call goes on from where that one was.

        Args:
            source: A dataset, a selection or an annotation.
            function: Takes a `Batch`, and returns a dict of columns with a row for each sample.
                Each column replaces the field of its name, or becomes a new one.
            fields: The fields that the function reads. By default all.
            labels, weights: The names of the function's columns that hold these, and are no fields.
            types: Types for new fields, in place of those that the first results suggest.
            version: Names the function. Without it, earlier results are kept only if the function
                has the same code, and gives the same results for one batch.
            exist_ok: Succeeds if the same call has made the annotation.
            rank, world_size: By default from torch.distributed, JAX or the launcher.
            patience: Seconds for which a rank that is done waits while no other stores anything.
                It then takes over what is missing.
        """
        if not callable(function):
            raise TypeError(f"function must be callable, not {type(function).__name__}")
        if not text("name", name):
            raise InvalidArgumentError("the annotation name is empty")
        if not patience >= 0:
            raise InvalidArgumentError(f"patience {patience} must be 0 seconds or more")
        given = {"labels": labels, "weights": weights}
        roles = {role: text(role, column) for role, column in given.items() if column is not None}
        shaping, read = Shaping.of_types(types), field_names(fields)
        details = self.describe(text("source", source))
        _check_mappable(details)
        job = Job(
            details,
            name,
            Function(function, roles, shaping),
            read,
            whole("batch_size", batch_size, 1),
            *self._place_in_job(rank, world_size),
            patience=patience,
            exist_ok=bool(exist_ok),
            compares=version is None,
        )
        inputs = (
            (source, details.identity, sorted(details.fields if read is None else read)),
            (roles, sorted((column, str(kind)) for column, kind in shaping.fields.items())),
        )
        version = code_hash(function) if version is None else version
        for note in Worker(self, job, Draft(self, source, name, inputs, version)).run():
            warnings.warn(note, stacklevel=2)
        return self.describe(name)

    def _place_in_job(self, rank: int | None, world_size: int | None) -> tuple[int, int]:
        stated = rank is not None and world_size is not None
        rank, world_size = _job.topology(
            None if rank is None else whole("rank", rank),
            None if world_size is None else whole("world_size", world_size),
        )
        if (self._options[0] or os.environ.get("CROUPIER_SERVER")) == "local" and not stated:
            try:
                _native.check_one_host(world_size)
            except FailedPreconditionError:
                raise FailedPreconditionError(
                    "each host has its own server `local`, so ranks on several hosts cannot share "
                    "a map: give the address of a shared server, or let each host map all of the "
                    "source, with a rank= and a world_size= that count within the host"
                ) from None
        return rank, world_size


def _check_mappable(source: SourceDetails) -> None:
    if source.kind not in ("dataset", "selection", "annotation"):
        raise FailedPreconditionError(
            f"{source.name!r} is of the kind {source.kind!r}: map the dataset, selection or "
            "annotation that it draws on"
        )
    if source.epoch_samples:
        raise FailedPreconditionError(
            f"each epoch of {source.name!r} is another subset: map its parent {source.parent!r}"
        )
    if not source.samples:
        raise FailedPreconditionError(f"{source.name!r} has no samples to map")
