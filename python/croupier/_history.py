"""Finding out which samples were in which step."""

import datetime
import json
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from croupier import _native
from croupier._batch import Batch, Start
from croupier._inspect import id_field_name, id_text
from croupier._settings import SEED, SHUFFLE, Settings, Tail, field_names, text, whole


@dataclass(frozen=True)
class Occurrence:
    """One place at which a key is dealt. `index` counts in the rank's batch.

    The steps, the rank and the index are None where the tail drops the position. `source` is for
    a mixture, and `padding`, `leg` and `replaced` for a run. An occurrence is replaced if the job
    dealt its step again later, without it. `pack` is the key of the pack that has a document.
    """

    epoch: int
    position: int
    step: int | None
    global_step: int | None
    rank: int | None
    index: int | None
    source: int | None
    leg: int | None
    padding: bool
    replaced: bool = False
    pack: int | None = None


@dataclass(frozen=True)
class Leg:
    """The steps that a run took from one start, within an epoch and at one topology.

    `kind` is "start", "epoch", "resume", "reweight", "skip" for steps that it jumped over, or
    "annotate" where the run went on with other values in the same order. `source` is the source
    that the steps were read from.
    """

    number: int
    epoch: int
    position: int
    global_step: int
    steps: int
    world_size: int
    batch_size: int
    tail: str
    kind: str
    time: datetime.datetime
    source: str | None = None


def _occurrences(message: str) -> list[Occurrence]:
    answer = json.loads(message)
    if answer["more"]:
        warnings.warn(f"there are more than these {len(answer['occurrences'])}", stacklevel=3)
    if gone := int(answer["unknown_legs"]):
        warnings.warn(f"{gone} legs are left out, since their selections are gone", stacklevel=3)
    return [
        Occurrence(
            epoch=int(one["epoch"]),
            position=int(one["position"]),
            padding=one["padding"],
            replaced=one["replaced"],
            **{
                name: int(one[name]) if name in one else None
                for name in ("step", "global_step", "rank", "index", "source", "leg", "pack")
            },
        )
        for one in answer["occurrences"]
    ]


def _leg(message: str) -> Leg:
    leg = json.loads(message)
    numbers = ("number", "epoch", "position", "global_step", "steps", "world_size", "batch_size")
    return Leg(
        **{name: int(leg[name]) for name in numbers},
        tail=leg["tail"].removeprefix("TAIL_").lower(),
        kind=leg["kind"].lower(),
        time=datetime.datetime.fromtimestamp(int(leg["time"]), datetime.UTC),
        source=leg["source"] or None,
    )


class History:
    _native: _native.Client

    def explain(
        self,
        source: str,
        key: int | str,
        batch_size: int,
        *,
        world_size: int = 1,
        epoch: int = 0,
        seed: int = SEED,
        shuffle: bool = SHUFFLE,
        window: int | None = None,
        tail: Tail = "pad",
        id_field: str | None = None,
    ) -> list[Occurrence]:
        """Returns where loaders with these arguments get the key in an epoch, padding aside.

        There is one place, unless the source is a mixture or was drawn with replacement. For
        packs, `key` is a document's, and each pack that has a part of it is a place. A string in
        place of a key is a text id, which `find` looks up in `id_field`.
        """
        settings = Settings(
            text("source", source), batch_size, seed, shuffle, tail, 0, world_size, None, window
        )
        options = settings.options(settings.seat(0, world_size), None, whole("epoch", epoch))
        number = self._key_to_explain(source, "", key, id_field)
        return _occurrences(_native.explain(self._native, options, number))

    def explain_run(
        self, run: str, key: int | str, *, id_field: str | None = None
    ) -> list[Occurrence]:
        """Returns every step in which the run has dealt the key, or the sample with a text id."""
        number = self._key_to_explain("", text("run", run), key, id_field)
        return _occurrences(_native.explain_run(self._native, run, number))

    def _key_to_explain(self, source: str, run: str, key: int | str, id_field: str | None) -> int:
        if id_field is None and not isinstance(key, str):
            return whole("key", key)
        return _native.key_to_explain(
            self._native, source, run, id_text(key), id_field_name(id_field)
        )

    def history(self, run: str) -> list[Leg]:
        """The run's starts, resumes, jumps and changes of source, in order of time."""
        return [_leg(leg) for leg in _native.legs(self._native, text("run", run))]

    def replay(
        self,
        run: str,
        step: int,
        rank: int | None = None,
        *,
        leg: int | None = None,
        fields: Iterable[str] | None = None,
    ) -> list[Batch]:
        """Returns the batches of global step `step` in order of rank, or only `rank`'s batch.

        Args:
            leg: Which leg to replay, if the step was dealt more than once. By default the latest.
        """
        cursor, unreported, doubted_by, world_size, schema, records = _native.replay(
            self._native,
            text("run", run),
            whole("step", step),
            None if rank is None else whole("rank", rank),
            None if leg is None else whole("leg", leg),
            field_names(fields),
        )
        if unreported:
            warnings.warn(f"no rank has reported step {step}", stacklevel=2)
        if doubted_by is not None:
            warnings.warn(
                f"leg {doubted_by} may have dealt other batches in step {step} later, "
                "but no rank has reported that",
                stacklevel=2,
            )
        start = Start(_native.Cursor.decode(cursor).epoch, cursor, world_size, schema[-2])
        return [Batch(schema[-1], start, record) for record in records]
