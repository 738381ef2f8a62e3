"""What `state_dict()` returns: a stored format, described in docs/reference/format.md."""

from collections.abc import Mapping
from typing import Any

from croupier import _native
from croupier._settings import whole
from croupier.errors import InvalidArgumentError, UnimplementedError

VERSION = 1

State = dict[str, Any]


def save(deal: _native.Deal, taken: int) -> State:
    """The state once `taken` steps of a pass are done."""
    return {
        "version": VERSION,
        "cursor": deal.after(min(taken, deal.steps)).encode(),
        "finished": taken >= deal.steps,
    }


def load(state: Mapping[str, Any] | str) -> tuple[_native.Cursor, bool]:
    """Returns a state's cursor, and whether it was saved at the end of the previous epoch."""
    if isinstance(state, str):
        cursor = _native.Cursor.decode(state)
        return cursor, cursor.position == 0 and cursor.global_step > 0
    if not isinstance(state, Mapping) or not isinstance(state.get("cursor"), str):
        raise InvalidArgumentError(
            f"this is neither a cursor nor what state_dict() returns: {state!r:.200}"
        )
    if state.get("version", VERSION) != VERSION:
        raise UnimplementedError(
            f"the state has version {state['version']!r}, and this release reads {VERSION}"
        )
    return _native.Cursor.decode(state["cursor"]), bool(state.get("finished"))


def steps_of(consumed_batches: int, deal: _native.Deal, steps_in_batch: int = 1) -> int:
    """Returns how many steps of a pass `consumed_batches` batches stand for."""
    batches = -(-deal.steps // steps_in_batch)
    name = "consumed_batches, which counts from the start of the current pass,"
    return whole(name, consumed_batches, 0, batches) * steps_in_batch
