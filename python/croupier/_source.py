"""What the server says of a source."""

from dataclasses import dataclass, field
from typing import Any

from croupier import _display
from croupier._field import Field

NO_LABELS, INTEGER_LABELS, NAMED_LABELS = range(3)
KINDS = ("dataset", "selection", "pipeline", "mixture", "packed", "bucketed", "annotation")


@dataclass(frozen=True)
class SourceInfo:
    """A summary of a source.

    `identity` is a hash of the schema, the partition rule and the samples. `kind` is "dataset",
    "mixture", "selection", "annotation", "pipeline", "packed" or "bucketed". The last five draw on
    `dataset`. A selection or an annotation was made from `parent`, which may be another such.
    """

    name: str
    samples: int
    partitions: int
    bytes: int
    identity: str
    kind: str = field(default="dataset", kw_only=True)
    dataset: str | None = field(default=None, kw_only=True)
    parent: str | None = field(default=None, kw_only=True)

    def _repr_html_(self) -> str:
        """Returns the tables that a notebook shows."""
        return _display.source_html(self)


@dataclass(frozen=True)
class MixedSource:
    """One source of a mixture.

    `samples` is the source's pinned length, and each epoch of the mixture takes `epoch_samples`
    samples from it. For buckets, both count those. Packs and buckets have the same in tokens too.
    """

    name: str
    samples: int
    epoch_samples: int
    tokens: int | None = None
    epoch_tokens: int | None = None


@dataclass(frozen=True)
class Packing:
    """How a packed or a bucketed source was made from `parent`, and what came of it.

    `tokens` includes each `eos` that was added, and `fill` is their share beside the padding.
    `split_documents` lie in several packs. What is for the other kind of source is None.
    """

    parent: str
    fields: tuple[str, ...]
    documents: int
    empty_documents: int
    tokens: int
    fill: float
    packs: int | None = None
    split_documents: int | None = None
    length: int | None = None
    mode: str | None = None
    overlap: int | None = None
    eos: int | None = None
    seed: int | None = None
    buckets: int | None = None
    budget: int | None = None

    @classmethod
    def _of(cls, info: dict[str, Any], samples: int) -> "Packing":
        numbers = ["documents", "empty_documents", "tokens"]
        others: dict[str, Any] = {}
        if int(info["buckets"]):
            numbers += ["buckets", "budget"]
        else:
            numbers += ["split_documents", "length", "overlap", "eos", "seed"]
            others = {"packs": samples, "mode": info["mode"].lower()}
        others.update({name: int(info[name]) for name in numbers if name in info})
        return cls(
            parent=info["parent"],
            fields=tuple(info["fields"]),
            fill=int(info["tokens"]) / int(info["padded_tokens"]),
            **others,
        )


@dataclass(frozen=True)
class Annotation:
    """What an annotation changes in its parent.

    `samples` samples have new values, in the columns that `labels`, `weights` and `fields` name.
    `bytes` is the size of what it stores.
    """

    samples: int
    labels: bool
    weights: bool
    fields: tuple[str, ...]
    bytes: int

    @classmethod
    def _of(cls, info: dict[str, Any]) -> "Annotation":
        return cls(
            samples=int(info["samples"]),
            labels=info["labels"],
            weights=info["weights"],
            fields=tuple(info["fields"]),
            bytes=int(info["bytes"]),
        )


@dataclass(frozen=True)
class SourceDetails(SourceInfo):
    """The full description of a source.

    If there are label names, label i stands for `label_names[i]`. A selection has `label_counts`,
    by number. With `epoch_samples`, each epoch is a fresh subset. A mixture has `sources`, and in
    `weightings` their weights from each position on. A linked dataset has `linked_files`, a packed
    or a bucketed source has `packing`, and an annotation has `annotation`.
    """

    fields: dict[str, Field]
    has_labels: bool
    has_timestamps: bool
    has_weights: bool
    is_range: bool
    label_names: tuple[str, ...]
    label_counts: dict[int, int] = field(default_factory=dict, kw_only=True)
    epoch_samples: int | None = field(default=None, kw_only=True)
    sources: tuple[MixedSource, ...] = field(default=(), kw_only=True)
    weightings: dict[int, tuple[float, ...]] = field(default_factory=dict, kw_only=True)
    linked_files: int | None = field(default=None, kw_only=True)
    default_window: int = field(default=256, kw_only=True)
    packing: Packing | None = field(default=None, kw_only=True)
    weights_in_tokens: bool = field(default=False, kw_only=True)
    shuffle_turns: bool = field(default=False, kw_only=True)
    annotation: Annotation | None = field(default=None, kw_only=True)
