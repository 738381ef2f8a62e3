"""What the server says of a source."""

from dataclasses import dataclass, field

from croupier._field import Field

NO_LABELS, INTEGER_LABELS, NAMED_LABELS = range(3)
KINDS = ("dataset", "selection", "pipeline", "mixture")


@dataclass(frozen=True)
class SourceInfo:
    """A summary of a source.

    `identity` is a hash of the schema, the partition rule and the samples. `kind` is "dataset",
    "mixture", "selection" or "pipeline". A selection or a pipeline draws on `dataset`.
    """

    name: str
    samples: int
    partitions: int
    bytes: int
    identity: str
    kind: str = field(default="dataset", kw_only=True)
    dataset: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class MixedSource:
    """One source of a mixture.

    `samples` is the source's pinned length, and each epoch of the mixture takes `epoch_samples`
    samples from it.
    """

    name: str
    samples: int
    epoch_samples: int


@dataclass(frozen=True)
class SourceDetails(SourceInfo):
    """The full description of a source.

    If there are label names, label i stands for `label_names[i]`. A selection has `label_counts`,
    by number. With `epoch_samples`, each epoch is a fresh subset. A mixture has `sources`, and in
    `weightings` their weights from each position on. A linked dataset has `linked_files`.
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
