"""What the server says of a source."""

from dataclasses import dataclass

from croupier._field import Field

NO_LABELS, INTEGER_LABELS, NAMED_LABELS = range(3)


@dataclass(frozen=True)
class SourceInfo:
    """`identity` is a hash of the schema, the partition rule and the samples."""

    name: str
    samples: int
    partitions: int
    bytes: int
    identity: str


@dataclass(frozen=True)
class SourceDetails(SourceInfo):
    """Label i stands for `label_names[i]`, where there are any."""

    fields: dict[str, Field]
    has_labels: bool
    has_timestamps: bool
    has_weights: bool
    is_range: bool
    label_names: tuple[str, ...]
