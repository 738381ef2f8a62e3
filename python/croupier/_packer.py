"""Packs and buckets: the part of `Client` that groups documents by their lengths."""

import json
import warnings
from collections.abc import Iterable
from typing import Literal, get_args

from croupier import _native
from croupier._selector import Selector, _given, _number
from croupier._settings import field_names, text
from croupier._source import SourceDetails
from croupier.errors import InvalidArgumentError

Mode = Literal["concat", "fit"]
_SOURCE = "source, which names files that link() or append() has added,"


class Packer(Selector):
    def pack(
        self,
        source: str,
        name: str,
        *,
        field: str | Iterable[str],
        length: int,
        mode: Mode = "concat",
        overlap: int = 0,
        eos: int | None = None,
        seed: int = 0,
        exist_ok: bool = False,
    ) -> SourceDetails:
        """Makes a source whose samples each have `length` tokens of some documents.

        It copies no token, and loses none.

        Args:
            source: A dataset or a selection.
            field: The tokens. Further fields of the same lengths, such as a loss mask, are cut
                alike.
            mode: "concat" joins the documents and cuts them wherever a pack ends. "fit" cuts only
                those that are longer than a pack.
            overlap: For "concat", how many tokens of the next pack follow each pack's own. Shifted
                labels need 1.
            eos: A token to add after each document that is not empty.
            seed: Decides which documents share a pack.
            exist_ok: Succeeds if the same call has made the source, so every rank may make it.
        """
        if mode not in get_args(Mode):
            raise InvalidArgumentError(f"mode {mode!r} is neither concat nor fit")
        request = _given(
            source=text(_SOURCE, source),
            name=text("name", name),
            fields=field_names(field),
            length=_number("length", length, 1),
            mode=mode.upper(),
            overlap=_number("overlap", overlap, 0),
            eos=_number("eos", eos, 0),
            seed=_number("seed", seed, 0, 2**64 - 1),
            exist_ok=bool(exist_ok),
        )
        return self._made(name, _native.pack(self._native, request))

    def bucket(
        self, source: str, name: str, *, field: str, budget: int, exist_ok: bool = False
    ) -> SourceDetails:
        """Makes a source that deals whole samples in buckets of similar length.

        A loader's `batch_size` then counts buckets.

        Args:
            source: A dataset or a selection.
            field: The field whose length counts.
            budget: The limit on a bucket's number of samples times its longest one's length.
            exist_ok: Succeeds if the same call has made the source, so every rank may make it.
        """
        request = _given(
            source=text(_SOURCE, source),
            name=text("name", name),
            field=text("field", field),
            budget=_number("budget", budget, 1),
            exist_ok=bool(exist_ok),
        )
        return self._made(name, _native.bucket(self._native, request))

    def _made(self, name: str, response: str) -> SourceDetails:
        for note in json.loads(response)["notes"]:
            warnings.warn(note, stacklevel=3)
        return self.describe(name)
