"""Selections, mixtures and pipelines: the part of `Client` that chooses what to train on."""

import abc
import datetime
import json
import math
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from croupier import _native
from croupier._append.arrays import Array, about, numbers_of
from croupier._inspect import Inspector, listed
from croupier._ragged import is_tensor
from croupier._settings import text, whole
from croupier._source import SourceDetails
from croupier.errors import InvalidArgumentError

Unit = Literal["s", "ms", "us", "ns"]
Draw = Literal["top", "without-replacement", "with-replacement"]
Time = int | str | datetime.date | np.datetime64


@dataclass(frozen=True)
class Trigger:
    """A trigger of a pipeline that has fired.

    `selection` names a source of `samples` samples, which was chosen when `arrived` samples of the
    dataset had arrived.
    """

    trigger: int
    selection: str
    samples: int
    arrived: int


@dataclass(frozen=True)
class Pipeline:
    """The state of a pipeline.

    `triggers` counts the triggers that have fired, and the selections from trigger `oldest_kept` on
    remain. If a trigger is due but cannot fire, `fault` says why.
    """

    id: str
    dataset: str
    epochs: int
    triggers: int
    oldest_kept: int
    pending_samples: int
    fault: str | None
    template: bool = False

    @property
    def source(self) -> str:
        """The source that a loader reads in order to follow the pipeline."""
        return f"pipeline:{self.id}"


def scalars(name: str, values: Any, dtype: str) -> Array:
    """Returns an array of `dtype` from an array, any iterable, or one number."""
    if not hasattr(values, "__array__"):
        values = [*values] if isinstance(values, Iterable) else [values]
    with about(name), np.errstate(all="ignore"):
        given = numbers_of(values)
        given = np.atleast_1d(numbers_of(given.tolist()) if given.dtype == object else given)
        if given.ndim > 1 or given.dtype.kind not in "biuf":
            raise InvalidArgumentError(
                f"it must be numbers in a row, not {given.dtype}{[*given.shape]}"
            )
        result = np.ascontiguousarray(given, dtype)
        if given.dtype.kind == result.dtype.kind == "f":
            wrong = np.isinf(result) & np.isfinite(given)
        else:
            wrong = (result.astype(given.dtype) != given) | ((result < 0) != (given < 0))
        if wrong.any():
            raise InvalidArgumentError(f"the value {given[wrong][0]} does not fit {dtype}")
        return result


def keys_of(name: str, keys: Any) -> Array:
    if isinstance(keys, Mapping):
        raise InvalidArgumentError(f"{name} is a dict: give the keys, and any weights, as lists")
    if isinstance(keys, Iterable) and not hasattr(keys, "__array__"):
        keys = [*keys]
    if np.asarray(keys).dtype == bool:
        raise InvalidArgumentError(f"{name} is a mask: give the keys themselves, as in keys[mask]")
    return scalars(name, keys, "int64")


def _starts_with_text(values: Any) -> bool:
    """Bytes and paths count too, so that they are refused as ids rather than read as numbers."""
    if is_tensor(values):
        return False
    first = np.ravel(values)[:1].tolist() if hasattr(values, "__array__") else values[:1]
    return any(isinstance(one, str | bytes | os.PathLike) for one in first)


def _timestamp(name: str, time: Time, unit: Unit) -> int:
    if isinstance(time, str):
        time = datetime.datetime.fromisoformat(time)
    if isinstance(time, datetime.datetime) and time.tzinfo:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(time, datetime.date | np.datetime64):
        time = int(np.array(time, f"datetime64[{unit}]").astype(np.int64))
    return whole(name, time)


def _id(pipeline: str | int) -> str:
    return pipeline if isinstance(pipeline, str) else str(whole("the pipeline's id", pipeline))


def _given(**settings: Any) -> str:
    return json.dumps({name: value for name, value in settings.items() if value is not None})


def _json(settings: Mapping[str, Any]) -> str:
    return json.dumps(dict(settings), default=np.generic.item)


def _number(name: str, value: int | None, least: int, most: int = 2**63 - 1) -> str | None:
    """Checks an integer and returns it as text, since a JSON number would be rounded."""
    return None if value is None else str(whole(name, value, least, most))


def _fraction(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise InvalidArgumentError(f"{name} {value} is out of range: it must be from 0 to 1")
    return float(value)


def _real(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise InvalidArgumentError(f"{name} is {value}, and must be finite")
    return float(value)


def _column(name: str, column: str | None) -> str | None:
    if column is not None and not text(f"{name}, which names a field,", column):
        raise InvalidArgumentError(f"{name} is empty: give a field's name, or None")
    return column


def _split(ends: tuple[float, float] | None, by: str | None, seed: int) -> dict[str, Any] | None:
    if ends is None:
        if by is not None:
            raise InvalidArgumentError("split_by needs split, as in split=(0, 0.9)")
        return None
    if np.shape(ends) != (2,):
        raise InvalidArgumentError(f"split is {ends!r}, and not a pair such as (0, 0.9)")
    start, end = (_fraction("split", end) for end in ends)
    return {
        "from": start,
        "to": end,
        "seed": _number("split_seed", seed, 0, 2**64 - 1),
        "by": _column("split_by", by) or "",
    }


def _by_score(scores: str | None, draw: Draw, default: float | None) -> dict[str, Any] | None:
    if draw not in get_args(Draw):
        raise InvalidArgumentError(f"draw {draw!r} is none of {', '.join(get_args(Draw))}")
    if scores is None:
        if draw != "top" or default is not None:
            raise InvalidArgumentError("draw and default_score need scores")
        return None
    return {
        "name": text("scores, which is their name,", scores),
        "draw": get_args(Draw).index(draw),
        "default_score": None if default is None else _real("default_score", default),
    }


def _trigger(message: str) -> Trigger:
    info = json.loads(message)
    return Trigger(
        int(info["trigger"]), info["selection"], int(info["samples"]), int(info["arrived"])
    )


def _pipeline(message: str) -> Pipeline:
    info = json.loads(message)
    settings = info["settings"]
    triggers, oldest, pending = (
        int(info[n]) for n in ("triggers", "oldest_kept", "pending_samples")
    )
    return Pipeline(
        settings["id"],
        settings["dataset"],
        int(settings["epochs"]),
        triggers,
        oldest,
        pending,
        info["fault"] or None,
        settings["is_template"],
    )


class Selector(Inspector, abc.ABC):
    @abc.abstractmethod
    def describe(self, source: str) -> SourceDetails: ...

    def select(
        self,
        dataset: str,
        name: str,
        *,
        where: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        labels: Iterable[int | str] | None = None,
        keys: Any = None,
        weights: Any = None,
        except_keys: Any = None,
        id_field: str | None = None,
        split: tuple[float, float] | None = None,
        split_by: str | None = None,
        split_seed: int = 0,
        limit: int | None = None,
        ratio: float | None = None,
        balance: str | None = None,
        repeat: bool = False,
        temperature: float | None = None,
        seed: int = 0,
        timestamp_unit: Unit = "s",
        scores: str | None = None,
        draw: Draw = "top",
        default_score: float | None = None,
        exist_ok: bool = False,
    ) -> SourceDetails:
        """Makes a fixed subset of a source, which is then read like a dataset.

        Args:
            dataset: A dataset, a selection or an annotation.
            where: A condition in SQL, such as "quality >= 0.6 AND lang <> 'de'".
            since, until: The timestamps [since, until). Dates count in `timestamp_unit`.
            labels: Keeps only these labels, given by name or number.
            keys, weights: Keeps only these keys, with these weights in place of the dataset's.
            except_keys: Leaves out these keys.
            id_field: `keys` and `except_keys` may be text ids, which `find` looks up in this field.
            split: The keys whose hash lies in this part, as in (0, 0.9) and (0.9, 1).
            split_by: A field to hash in place of the key, so that equal values stay on one side.
            limit, ratio: Draws uniformly from the samples that pass the filters above, up to this
                size or share.
            balance: "label" or a field. Each of its values gets a fair share or, with no size, as
                many samples as the rarest has.
            repeat: Balances by repeating the rare classes. With no size, no sample is dropped.
            temperature: Repeats so that a class of n samples has a share in proportion to
                n ** (1 / temperature).
            scores, draw: Fills the limit or ratio by the scores of this name: the highest, or in
                proportion to them and with weights that keep the mean loss unbiased.
            default_score: The score of samples that have none. By default such samples are left
                out.
            exist_ok: Succeeds if the same call has made the selection, so every rank may make it.
        """
        if labels is not None:
            given = [labels] if isinstance(labels, str | int) else labels
            labels = [one if isinstance(one, str) else str(whole("a label", one)) for one in given]
            if not labels:
                raise InvalidArgumentError("labels is empty: give None for all of them")
        if weights is not None and keys is None:
            raise InvalidArgumentError("weights need keys")
        if id_field is not None and keys is None and except_keys is None:
            raise InvalidArgumentError("id_field needs keys or except_keys")
        repeats = repeat or temperature is not None
        request = _given(
            dataset=text("dataset", dataset),
            name=text("name", name),
            where=None if where is None else text("where", where),
            since=None if since is None else str(_timestamp("since", since, timestamp_unit)),
            until=None if until is None else str(_timestamp("until", until, timestamp_unit)),
            labels=labels,
            split=_split(split, split_by, split_seed),
            only_keys=keys is not None,
            limit=_number("limit", limit, 0),
            ratio=None if ratio is None else (_real if repeats else _fraction)("ratio", ratio),
            balance_labels=balance == "label",
            balance_by=None if balance == "label" else _column("balance", balance),
            repeat=bool(repeat),
            temperature=None if temperature is None else _real("temperature", temperature),
            by_score=_by_score(scores, draw, default_score),
            seed=_number("seed", seed, 0, 2**64 - 1),
            exist_ok=bool(exist_ok),
        )
        unknown_ids = 0
        if keys is not None:
            keys, _ = self._listed_keys(dataset, "keys", keys, id_field)
        if except_keys is not None:
            except_keys, unknown_ids = self._listed_keys(
                dataset, "except_keys", except_keys, id_field, missing_ok=True
            )
        unknown, unscored = _native.select(
            self._native,
            request,
            keys,
            None if weights is None else scalars("weights", weights, "float32"),
            except_keys,
        )
        unknown += unknown_ids
        if unknown:
            warnings.warn(f"{dataset!r} does not have {unknown} of except_keys", stacklevel=2)
        if unscored:
            warnings.warn(f"{unscored} samples have no score, and are left out", stacklevel=2)
        return self.describe(name)

    def _listed_keys(
        self, source: str, name: str, given: Any, id_field: str | None, missing_ok: bool = False
    ) -> tuple[Array, int]:
        """Returns the keys that some keys or text ids stand for, and how many ids are unknown."""
        if isinstance(given, Mapping):
            return keys_of(name, given), 0
        if not hasattr(given, "__array__"):
            given = listed(given)
        if id_field is None and not _starts_with_text(given):
            return keys_of(name, given), 0
        ids = listed(given)
        found = self.find(source, ids, id_field, missing_ok)
        return found, len(ids) - len(found)

    def _keys_or_found(self, source: str, given: Any, id_field: str | None) -> Array:
        keys = [*given] if isinstance(given, Mapping) else given
        return self._listed_keys(source, "keys", keys, id_field)[0]

    def mix(
        self,
        name: str,
        weights: Mapping[str, float],
        samples: int,
        *,
        changes: Mapping[int, Mapping[str, float]] | None = None,
        in_tokens: bool = False,
        shuffle_turns: bool = False,
        exist_ok: bool = False,
    ) -> SourceDetails:
        """Makes a source of `samples` samples an epoch, from others with the same fields.

        Args:
            weights: Each source's weight, by its name. A batch's `sources` count in this order.
            changes: Maps a position in the epoch to the weights that change from there on.
            in_tokens: Takes the weights as shares of the tokens of packed or bucketed sources.
            shuffle_turns: Permutes the sources' turns within short blocks, by the seed and the
                epoch, so that each rank comes to see every source.
            exist_ok: Succeeds if the same call has made the mixture, so every rank may make it.
        """
        if not isinstance(weights, Mapping):
            raise TypeError("weights must map each source's name to its weight")
        now = dict(weights)
        weightings = []
        for position, changed in [(0, weights), *sorted((changes or {}).items())]:
            if unknown := [source for source in changed if source not in weights]:
                raise InvalidArgumentError(
                    f"changes has {unknown[0]!r}, and weights has not: give it 0 there"
                )
            now |= changed
            weightings.append(
                {
                    "position": _number("a change's position", position, 0),
                    "weights": [_real(f"the weight of {one!r}", now[one]) for one in now],
                }
            )
        request = _given(
            name=text("name", name),
            samples=_number("samples", samples, 1),
            sources=[text("a source", source) for source in weights],
            weightings=weightings,
            weights_in_tokens=bool(in_tokens),
            shuffle_turns=bool(shuffle_turns),
            exist_ok=bool(exist_ok),
        )
        _native.mix(self._native, request)
        made = self.describe(name)
        for source in map(self.describe, weights):
            for column in ("labels", "timestamps"):
                if getattr(source, f"has_{column}") > getattr(made, f"has_{column}"):
                    warnings.warn(
                        f"the {column} of {source.name!r} are left out: another source has none",
                        stacklevel=2,
                    )
        return made

    def create_pipeline(
        self,
        pipeline: str | int,
        dataset: str,
        strategy: Mapping[str, Any] | str,
        *,
        workers: int = 1,
        every_samples: int | None = None,
        every_interval: int | None = None,
        keep: int | None = None,
        epochs: int = 1,
        seed: int | None = None,
        template: bool = False,
    ) -> Pipeline:
        """Creates a pipeline, and a keys-only dataset if there is none. Repeating it is safe.

        Args:
            strategy: Modyn's settings, or their JSON.
            workers: For Modyn's protocol, the slices of each partition. As in Modyn, 0 means 1.
            every_samples, every_interval: Either makes triggers fire by themselves.
            keep: How many of the newest selections with samples to keep. By default all.
            epochs: How many epochs a follower spends on each selection.
            template: Lets the first of Modyn's calls that has an unknown id take the pipeline.
        """
        settings = _given(
            id=_id(pipeline),
            dataset=text("dataset", dataset),
            strategy=strategy if isinstance(strategy, str) else _json(strategy),
            workers=_number("workers", workers, 0),
            is_template=bool(template),
            every_samples=_number("every_samples", every_samples, 1),
            every_interval=_number("every_interval", every_interval, 1),
            keep=_number("keep", keep, 1),
            epochs=_number("epochs", epochs, 1),
            seed=_number("seed", seed, 0, 2**64 - 1),
        )
        made = _pipeline(_native.create_pipeline(self._native, settings))
        for other in self.pipelines() if template else ():
            if other.template and other.id != made.id:
                warnings.warn(
                    f"the template {other.id!r} is waiting too, and the oldest is taken first; "
                    "delete it if it is left over",
                    stacklevel=2,
                )
        return made

    def pipelines(self) -> list[Pipeline]:
        return [_pipeline(info) for info in _native.pipelines(self._native)]

    def describe_pipeline(self, pipeline: str | int) -> Pipeline:
        return _pipeline(_native.describe_pipeline(self._native, _id(pipeline)))

    def delete_pipeline(self, pipeline: str | int) -> None:
        """Deletes a pipeline and its selections. The pipeline's dataset stays."""
        _native.delete_pipeline(self._native, _id(pipeline))

    def trigger(self, pipeline: str | int, request_id: str | None = None) -> Trigger:
        """Makes the next selection now. A pipeline fires once for each `request_id`."""
        return _trigger(
            _native.trigger(self._native, _id(pipeline), text("request_id", request_id or ""))
        )

    def wait_for_trigger(
        self, pipeline: str | int, trigger: int | None = None, timeout: float | None = None
    ) -> Trigger:
        """Waits until `trigger`, by default the next one, has fired. The timeout is in seconds."""
        number = (
            self.describe_pipeline(pipeline).triggers
            if trigger is None
            else whole("trigger", trigger, 0)
        )
        seconds = math.inf if timeout is None else float(timeout)
        return _trigger(_native.wait_for_trigger(self._native, _id(pipeline), number, seconds))
