"""A loader's place in an Orbax checkpoint, which docs/reference/format.md describes."""

from collections.abc import Awaitable
from typing import Any

from croupier._loader import Loader


class LoaderState:
    """Lets Orbax's v1 API save a loader's state, and load it on any number of hosts.

    The state is taken when the save is called, even if Orbax writes it later.
    """

    def __init__(self, loader: Loader[Any]) -> None:
        if not isinstance(loader, Loader):
            raise TypeError(f"LoaderState takes a croupier.Loader, not {type(loader).__name__}")
        self.loader = loader

    async def save(self, directory: Any) -> Awaitable[None]:
        writing: Awaitable[None] = await _handler().save(directory, self.loader.state_dict())
        return writing

    async def load(self, directory: Any) -> Awaitable[None]:
        # Nothing is left for the background, where Orbax would report a refused state as a handler
        # that does not fit.
        reading = await _handler().load(directory)
        self.loader.load_state_dict(await reading)
        return _nothing()


async def _nothing() -> None:
    pass


def _handler() -> Any:
    """Returns Orbax's handler for one JSON file, which only the primary host writes."""
    from orbax.checkpoint import v1

    return v1.handlers.JsonHandler("state.json")
