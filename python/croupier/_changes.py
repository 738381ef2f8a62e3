"""Changing a mixture's weights or sources under a running job."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from croupier import _job, _native, _state
from croupier._schedule import Schedule
from croupier._selector import _given, _number, _real
from croupier._settings import text
from croupier.errors import FailedPreconditionError


@dataclass(frozen=True)
class Usage:
    """What one source has given to all the ranks of a job so far, and what it gives now.

    Attributes:
        samples, passes: Its samples, packs or buckets so far, and how many passes over it that is.
        tokens: For packs and buckets, at the source's mean for each, so exact after whole passes.
        weight: Its present weight, on the scale that the weights were given in.
        share, token_share: Its present share of the samples, and of the tokens.
    """

    samples: int
    passes: float
    tokens: int | None
    weight: float
    share: float
    token_share: float | None


def _usage(info: dict[str, Any]) -> dict[str, Usage]:
    return {
        one["name"]: Usage(
            int(one["samples"]),
            float(one["passes"]),
            int(one["tokens"]) if "tokens" in one else None,
            float(one["weight"]),
            float(one["share"]),
            float(one["token_share"]) if "token_share" in one else None,
        )
        for one in info["sources"]
    }


def usage(schedule: Schedule, cursor: str) -> dict[str, Usage]:
    source = str(schedule.settings.source)
    return _usage(json.loads(_native.describe_cursor(schedule.connect(), source, cursor)))


def reweight(
    schedule: Schedule, cursor: str, weights: Mapping[str, float]
) -> tuple[_native.Cursor, dict[str, Usage]]:
    """Moves the schedule to the cursor with these weights, and returns that cursor."""
    if not isinstance(weights, Mapping):
        raise TypeError("weights must map each source's name to its weight")
    info = _ask(
        schedule,
        cursor,
        weights=[
            {"source": text("a source", name), "weight": _real(f"the weight of {name!r}", weight)}
            for name, weight in weights.items()
        ],
    )
    changed = _native.Cursor.decode(info["cursor"])
    schedule.change(changed)
    return changed, _usage(info)


def carried_over(schedule: Schedule, state: Mapping[str, Any] | str) -> _state.State:
    """Returns a state of the schedule's source that goes on from a state of any source."""
    cursor, finished = _state.load(state)
    info = _ask(
        schedule,
        cursor.encode(),
        carry_over=True,
        seed=_number("seed", schedule.settings.seed, 0, 2**64 - 1),
        window=_number("window", schedule.settings.window, 1),
    )
    return {"version": _state.VERSION, "cursor": info["cursor"], "finished": finished}


def _ask(schedule: Schedule, cursor: str, **change: Any) -> dict[str, Any]:
    """Has the server make a change, and refuses it if another rank has made a different one."""
    settings = schedule.settings
    if settings.follow:
        raise FailedPreconditionError(
            "a change keeps the sources' lengths, so the job cannot follow: leave out follow"
        )
    rank, world_size = schedule.topology()
    request = _given(
        source=settings.source,
        cursor=cursor,
        run=settings.run,
        rank=rank,
        world_size=world_size,
        **change,
    )
    info: dict[str, Any] = json.loads(_native.reweight(schedule.connect(), request))
    if (world_size > 1 or settings.replicated) and _job.can_agree():
        question = f"change/{settings.source!r}/{world_size}"
        first, _, theirs = _job.agree(question, rank, f"{rank}:{info['cursor']}").partition(":")
        if theirs != info["cursor"]:
            steps = [_native.Cursor.decode(one).global_step for one in (theirs, info["cursor"])]
            raise FailedPreconditionError(
                f"rank {first} has changed its weights at step {steps[0]}, and rank {rank} asks "
                f"for another change, at step {steps[1]}: every rank must give the same weights "
                "at the same step"
            )
    for note in info["notes"]:
        warnings.warn(note, stacklevel=4)
    return info
