"""Managing datasets."""

import builtins
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, Unpack

from croupier import _native
from croupier._annotate import Annotator
from croupier._append.request import Request, Shaping, in_python_terms
from croupier._batch import Samples
from croupier._credentials import Credentials, native
from croupier._field import Field
from croupier._history import History
from croupier._inspect import Inspector
from croupier._link import LinkOptions, Paths, link, request_of
from croupier._packer import Packer
from croupier._scores import Scores
from croupier._selector import scalars
from croupier._settings import CONNECT_TIMEOUT, RETRY_TIMEOUT, address, field_names, text, whole
from croupier._source import (
    KINDS,
    NO_LABELS,
    Annotation,
    MixedSource,
    Packing,
    SourceDetails,
    SourceInfo,
)
from croupier.errors import CroupierError, InvalidArgumentError, NotFoundError


@dataclass(frozen=True)
class Receipt:
    """The result of an append or a link.

    `samples` is the dataset's new length. If `repeated` is true, an earlier call with the same
    request id did the work.
    """

    appended: int
    samples: int
    repeated: bool


def _origin(kind: int, dataset: str, parent: str) -> dict[str, Any]:
    return {"kind": KINDS[kind], "dataset": dataset or None, "parent": parent or None}


class Client(Packer, Scores, History, Annotator, Inspector):
    """A thread-safe client. It connects when a call needs to, and pickles as its arguments.

    Args:
        server: HOST:PORT or unix:PATH, or several with commas between and the primary first.
            By default $CROUPIER_SERVER, or 127.0.0.1:7451. "local" is this user's own server on
            this host, which starts when it is needed.
        credentials: For TLS and tokens. By default from the environment.
        retry_timeout: Seconds to wait for a server that was lost, or for a busy dataset.
        connect_timeout: Seconds to wait for a server that has never answered.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        retry_timeout: float = RETRY_TIMEOUT,
        connect_timeout: float = CONNECT_TIMEOUT,
        credentials: Credentials | None = None,
    ) -> None:
        self.__setstate__(
            (address(server), float(retry_timeout), float(connect_timeout), credentials)
        )

    def __getstate__(self) -> tuple[Any, ...]:
        return self._options

    def __setstate__(self, options: tuple[Any, ...]) -> None:
        self._options = options
        # An older pickle has no credentials.
        server, retry_timeout, connect_timeout, credentials = (*options, None)[:4]
        self._native = _native.Client(server, retry_timeout, connect_timeout, native(credentials))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drops the connection. A later call makes a new one."""
        self.__setstate__(self._options)

    def append(
        self,
        dataset: str,
        data: Any = None,
        *,
        keys: Any = None,
        labels: Any = None,
        timestamps: Any = None,
        weights: Any = None,
        fields: Mapping[str, Field] | None = None,
        label_names: Sequence[str] | None = None,
        timestamp_unit: Literal["s", "ms", "us", "ns"] = "s",
        partition_samples: int | None = None,
        request_id: str | None = None,
        labels_like: str | None = None,
        vector: str | None = None,
        text_columns: Iterable[str] = (),
        tensor_columns: Iterable[str] = (),
        drop_columns: Iterable[str] = (),
    ) -> Receipt:
        """Stores all of `data` or none of it, and creates the dataset if there is none.

        Args:
            data: A dict of columns, a lone array (the field "data"), an Arrow table or stream, a
                Hugging Face dataset, or any iterable of dicts. `range(n)` makes a range dataset.
            keys, labels, timestamps, weights: Each is the name of a column, which then is no
                field, or an array with an entry for each sample. Keys default to 0, 1, 2...
            fields: Types to use in place of those that the values suggest.
            label_names: The classes in the order of their numbers, and so what integer labels
                stand for. Labels may also be text.
            labels_like: A dataset whose label names to use.
            vector, text_columns, tensor_columns, drop_columns: As the flags of `croupier ingest`.
            timestamp_unit: What dates are counted in, from 1970 in UTC.
            partition_samples: The size of a new dataset's partitions. By default about 1 MiB.
            request_id: A dataset takes each id once, so the same call can safely be made again.
        """
        given = {"keys": keys, "labels": labels, "timestamps": timestamps, "weights": weights}
        roles = {role: values for role, values in given.items() if values is not None}
        size = 0 if partition_samples is None else whole("partition_samples", partition_samples, 1)
        options = (size, text("request_id", request_id or ""))
        if not all(isinstance(field, Field) for field in (fields or {}).values()):
            raise TypeError("fields must map each name to a croupier.Field")
        if isinstance(data, range):
            return self._append_range(dataset, data, bool(roles or fields), options)
        shaping = Shaping(
            fields or {},
            field_names(label_names),
            text("labels_like", labels_like or ""),
            timestamp_unit,
            text("vector", vector or ""),
            *(field_names(names) or () for names in (text_columns, tensor_columns, drop_columns)),
        )
        request = Request(data, roles, shaping)
        try:
            return Receipt(
                *_native.append(self._native, text("the name", dataset), request, *options)
            )
        except CroupierError as error:
            error.args = (in_python_terms(str(error)),)
            raise

    def link(
        self,
        dataset: str,
        paths: Paths,
        *,
        exist_ok: bool = False,
        moved: bool = False,
        request_id: str | None = None,
        **options: Unpack[LinkOptions],
    ) -> Receipt:
        """Adds files to a dataset that reads them where they lie, and creates it if there is none.

        Args:
            paths: A file, folder, pattern or s3:// address, or a list of them. The server must
                have them under a --link-root.
            exist_ok: Does nothing if the same call has made the dataset, and refuses any other
                existing dataset. So every rank of a job may make the call.
            moved: Says that these are all of the dataset's files, where they lie now.
            options: `keys`, `labels`, `timestamps` and `weights` name columns. The others are the
                flags of `croupier link`, such as `sequence_length` and `checksum`.
        """
        if exist_ok and moved:
            raise InvalidArgumentError("give exist_ok or moved, not both")
        request = {
            "dataset": text("the name", dataset),
            "mode": "EXIST_OK" if exist_ok else "MOVED" if moved else "APPEND",
            "request_id": text("request_id", request_id or ""),
            **request_of(paths, options),
        }
        return Receipt(*link(self._native, request))

    def _append_range(
        self, dataset: str, keys: range, more: bool, options: tuple[int, str]
    ) -> Receipt:
        try:
            first = self.describe(dataset).samples
        except NotFoundError:
            first = 0
        fault = (more or keys.step != 1 or keys.start != first) * (
            "a range dataset has nothing but the keys 0, 1, 2..., and this one goes on "
            f"with range({first}, ...); give other keys as keys="
        )
        return Receipt(*_native.append_range(self._native, dataset, len(keys), fault, *options))

    def list(self) -> builtins.list[SourceInfo]:
        """Returns the server's sources, in order of name."""
        return [
            SourceInfo(*summary[:5], **_origin(*summary[5:])) for summary in self._native.sources()
        ]

    def describe(self, source: str) -> SourceDetails:
        summary, schema, label_names, counts, each_epoch, rest = self._native.describe(
            text("the name", source)
        )
        labels, timestamps, weights, is_range, *_, records = schema
        fields = {name: Field(dtype, shape, nullable) for name, dtype, shape, nullable in records}
        more = json.loads(rest)
        return SourceDetails(
            *summary[:5],
            fields=fields,
            has_labels=labels != NO_LABELS,
            has_timestamps=timestamps,
            has_weights=weights,
            is_range=is_range,
            label_names=tuple(label_names),
            **_origin(*summary[5:]),
            label_counts=counts,
            epoch_samples=each_epoch or None,
            sources=tuple(
                MixedSource(
                    one["name"],
                    int(one["samples"]),
                    int(one["epoch_samples"]),
                    *(int(one[name]) for name in ("tokens", "epoch_tokens") if int(one["tokens"])),
                )
                for one in more["sources"]
            ),
            weightings={
                int(one["position"]): tuple(map(float, one["weights"]))
                for one in more["weightings"]
            },
            linked_files=int(more["link"]["files"]) if "link" in more else None,
            default_window=int(more.get("default_window", SourceDetails.default_window)),
            packing=Packing._of(more["packing"], summary[1]) if "packing" in more else None,
            weights_in_tokens=more["weights_in_tokens"],
            shuffle_turns=more["shuffle_turns"],
            annotation=Annotation._of(more["annotation"]) if "annotation" in more else None,
        )

    def get(
        self,
        source: str,
        keys: Any,
        fields: Iterable[str] | None = None,
        *,
        id_field: str | None = None,
    ) -> Samples:
        """Returns the samples with these keys, in this order, and by default with every field.

        Strings in place of keys are text ids, which `find` looks up in `id_field`.
        """
        wanted = scalars("keys", self._keys_or_found(source, keys, id_field), "int64")
        schema, views = self._native.get(text("the name", source), wanted, field_names(fields))
        return Samples(schema[-1], views)

    def delete(self, source: str, *, force: bool = False) -> None:
        """Deletes a source, and returns once its space is free.

        `force` also deletes the sources and pipelines that use the source.
        """
        self._native.delete(text("the name", source), bool(force))

    def delete_run(self, run: str) -> None:
        """Deletes a run, which frees its name for a job with another seed or length."""
        self._native.delete_run(text("the name", run))
