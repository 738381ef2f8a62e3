"""Reading files where they lie."""

import base64
import glob
import hashlib
import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from croupier import _frameworks, _native
from croupier._append.request import in_python_terms
from croupier._progress import Progress
from croupier._settings import field_names, text, whole
from croupier.errors import CroupierError, InvalidArgumentError

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


class LinkOptions(TypedDict, total=False):
    """How files become samples. Each option is a flag of `croupier link`.

    `keys`, `labels`, `timestamps` and `weights` name columns.
    """

    keys: str | None
    labels: str | None
    timestamps: str | None
    weights: str | None
    labels_file: Paths | None
    label_names: Sequence[str] | None
    labels_like: str | None
    format: str | None
    ignore_signature: bool
    vector: str | None
    text_columns: Iterable[str]
    tensor_columns: Iterable[str]
    drop_columns: Iterable[str]
    keys_only: bool
    nullable: bool
    timestamp_format: str | None
    timestamp_unit: Literal["s", "ms", "us", "ns"]
    sequence_length: int | None
    token_type: Any
    record_size: int | None
    label_size: int
    byte_order: Literal["little", "big"]
    unsigned_labels: bool
    delimiter: str | None
    decimal_mark: str | None
    header_row: int | None
    quotes: bool | None
    partition_samples: int | None
    checksum: bool


_ROLES = {f"{role}s": f"{role}_column" for role in ("key", "label", "timestamp", "weight")}
_LISTS = ("label_names", "text_columns", "tensor_columns", "drop_columns")
_NUMBERS = ("sequence_length", "record_size", "label_size", "header_row", "partition_samples")
_SWITCHES = ("ignore_signature", "keys_only", "nullable", "unsigned_labels", "quotes", "checksum")

# The argument that stands for each flag in a message.
_ARGUMENTS = {
    f"--{name.replace('_', '-')}": f"{name}="
    for name in (*LinkOptions.__annotations__, "exist_ok", "moved")
}
_ARGUMENTS |= {f"--{flag.replace('_', '-')}": f"{name}=" for name, flag in _ROLES.items()}
_ARGUMENTS |= {f"--{name[:-1].replace('_', '-')}": f"{name}=" for name in _LISTS[1:]}


def _absolute(paths: Paths) -> list[str]:
    listed = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    if not isinstance(listed, Iterable) or isinstance(listed, set | frozenset):
        raise TypeError(f"give a path, or a list of paths in their order, not {paths!r:.200}")
    names = [os.path.expanduser(os.fsdecode(path)) for path in listed]
    if not names or not all(names):
        raise InvalidArgumentError("give at least one path, and none that is empty")
    return [name if name.startswith(("s3://", "/")) else _from_here(name) for name in names]


def _from_here(name: str) -> str:
    """The working folder's name is no part of a pattern. A ".." may follow a link, and is kept."""
    folder = glob.escape(os.getcwd()) if set(name) & set("*?[{") else os.getcwd()
    return os.path.join(folder, name.removeprefix("./"))


def _encoded(paths: Paths) -> list[str]:
    return [base64.b64encode(os.fsencode(name)).decode() for name in _absolute(paths)]


def _option(name: str, value: Any) -> tuple[str, Any]:
    """Returns an option as a field of the message LinkOptions."""
    if name in _LISTS:
        return name, field_names(value)
    if name in _NUMBERS:
        return name, str(whole(name, value))
    if name in _SWITCHES:
        return name, bool(value)
    if name == "token_type":
        if np.dtype(value).kind not in "iu":
            raise InvalidArgumentError(f"token_type {value!r} is no type of integer")
        return name, f"DTYPE_{np.dtype(value).name.upper()}"
    if name == "byte_order":
        if value not in ("little", "big"):
            raise InvalidArgumentError(f"byte_order {value!r} is neither little nor big")
        return "big_endian", value == "big"
    return _ROLES.get(name, name), text(name, value)


def request_of(paths: Paths, options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the part of a LinkRequest that says what to link."""
    if unknown := [name for name in options if name not in LinkOptions.__annotations__]:
        known = ", ".join(LinkOptions.__annotations__)
        raise TypeError(f"there is no option {unknown[0]!r} for files; there are {known}")
    given = {name: value for name, value in sorted(options.items()) if value is not None}
    labels = _encoded(given.pop("labels_file")) if "labels_file" in given else []
    fields = dict(_option(name, value) for name, value in given.items())
    return {"paths": _encoded(paths), "labels_files": labels, "options": fields}


def link(client: _native.Client, request: Mapping[str, Any]) -> tuple[int, int, bool]:
    """Sends a LinkRequest, warns of its notes, and returns its receipt."""
    progress = Progress()
    try:
        receipt, notes = _native.link(
            client, json.dumps(request), lambda step, done: progress(f"{step} files", done)
        )
    except CroupierError as error:
        error.args = (in_python_terms(str(error), _ARGUMENTS),)
        raise
    finally:
        progress.wipe()
    for note in notes:
        warnings.warn(in_python_terms(note.decode(errors="replace"), _ARGUMENTS), stacklevel=3)
    return receipt


class Files:
    """Files that a loader or a sampler reads where they lie, in place of a source's name.

    They are linked when the loader is first used, by default on the server "local". The index is
    kept, and is made again only if the files have changed.

    Args:
        paths: A file, folder, pattern or s3:// address, or a list of them.
        options: As in `Client.link`, such as `labels="y"`.

    Attributes:
        name: The name of the linked dataset, which is made from the absolute paths and the options.
    """

    def __init__(self, paths: Paths, **options: Unpack[LinkOptions]) -> None:
        self._paths = _absolute(paths)
        self._request = request_of(self._paths, options)
        digest = hashlib.sha256(json.dumps(self._request).encode()).hexdigest()
        self.name = f"files:{digest[:24]}"

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        _frameworks.refuse_stock_trainer("Files")
        raise TypeError("Files have no length: see the samples of a Loader that reads them")

    def __repr__(self) -> str:
        more = f" and {len(self._paths) - 1} more" if len(self._paths) > 1 else ""
        return f"<croupier.Files {self._paths[0]!r}{more}>"

    def _link(self, client: _native.Client) -> None:
        link(client, {"dataset": self.name, "mode": "REFRESH", **self._request})
