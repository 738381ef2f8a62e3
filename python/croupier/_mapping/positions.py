"""Reading a source's unshuffled order from any position."""

from collections.abc import Iterator

from croupier import _native
from croupier._batch import Batch, Start
from croupier._settings import Settings


class Positions:
    """The samples that a source had when the object was made.

    Attributes:
        length: How many those are.
    """

    def __init__(
        self, client: _native.Client, source: str, batch_size: int, fields: tuple[str, ...] | None
    ) -> None:
        self._client = client
        self._settings = Settings(source, batch_size, 0, False, "exact", 0, 1, None, 1)
        self._settings.fields = fields
        self._cursor = self._open(None, probe=True).cursor
        self.length = _native.Cursor.decode(self._cursor).length

    def check(self) -> None:
        """Raises unless the source still starts with the same samples."""
        self._open(self._cursor, probe=True)

    def batches(self, first: int, end: int, keys_only: bool = False) -> Iterator[Batch]:
        cursor = _native.Cursor.decode(self._cursor)
        cursor.position = first
        reader = self._open(cursor.encode(), keys_only=keys_only)
        fields, start = reader.schema[-1], Start(0, cursor.encode(), 1, None)
        while first < end and (record := reader.next()):
            batch = Batch(fields, start, record)
            if len(batch) > end - first:
                batch = batch._rows(0, end - first)
            first += len(batch)
            yield batch

    def _open(
        self, cursor: str | None, probe: bool = False, keys_only: bool = False
    ) -> _native.Reader:
        settings = self._settings
        return self._client.read(settings.options(settings.seat(0, 1), cursor, 0, probe, keys_only))
