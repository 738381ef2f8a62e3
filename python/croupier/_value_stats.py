"""Statistics of a source's values."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from croupier import _display
from croupier._field import Field
from croupier._source import NAMED_LABELS

if TYPE_CHECKING:
    from croupier._native import SchemaRecord

_BARS = " ▁▂▃▄▅▆▇█"


def _rounded(number: float) -> str:
    """Large numbers, such as timestamps, keep all of their whole digits."""
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e20 else f"{number:.6g}"


@dataclass(frozen=True)
class Distribution:
    """How some numbers are spread.

    `count` counts the finite numbers, and all but `not_finite` describes only those. `quantiles`
    maps a fraction to its value. `histogram[i]` counts the numbers from `edges[i]` up to
    `edges[i + 1]`, as in `numpy.histogram`. If `estimated` is true, the quantiles and the histogram
    come from a sample.
    """

    count: int
    not_finite: int
    min: int | float | None
    max: int | float | None
    mean: float | None
    quantiles: dict[float, float]
    edges: tuple[float, ...]
    histogram: tuple[int, ...]
    estimated: bool

    @classmethod
    def _of(cls, info: dict[str, Any], number: Callable[[str], int | float]) -> "Distribution":
        count = int(info["count"])
        return cls(
            count=count,
            not_finite=int(info["not_finite"]),
            min=number(info["min"]) if count else None,
            max=number(info["max"]) if count else None,
            mean=float(info["mean"]) if count else None,
            quantiles={float(one["fraction"]): float(one["value"]) for one in info["quantiles"]},
            edges=tuple(map(float, info["edges"])),
            histogram=tuple(map(int, info["histogram"])),
            estimated=info["estimated"],
        )

    def _lines(self, title: str) -> list[tuple[str, str]]:
        lines = [("not finite", f"{self.not_finite:,}")] * bool(self.not_finite)
        if self.mean is None:
            return lines
        lines.append((title, f"{self.min} to {self.max}, mean {_rounded(self.mean)}"))
        mark = " (estimated)" * self.estimated
        if self.quantiles:
            parts = (f"{at:.0%}: {_rounded(value)}" for at, value in self.quantiles.items())
            lines.append(("  quantiles", ", ".join(parts) + mark))
        if self.histogram:
            most = max(self.histogram)
            bars = "".join(_BARS[math.ceil(count / most * 8)] for count in self.histogram)
            lines.append(("  histogram", f"{self.min} |{bars}| {self.max}{mark}"))
        return lines


@dataclass(frozen=True)
class ColumnStats:
    """What one column holds.

    `values` covers a column of numbers, with all the elements of its tensors or lists. `lengths`
    covers a variable field: the rows of a list, the characters of a text, or the number of bytes.
    `common` has the commonest values with their counts, the commonest first, and labels by their
    names. If `distinct` is None, the different values were not counted, and those counts are
    estimates.
    """

    type: Field
    nulls: int
    values: Distribution | None
    lengths: Distribution | None
    distinct: int | None
    common: tuple[tuple[Any, int], ...]

    @classmethod
    def _of(cls, info: dict[str, Any], field: Field, named: bool = False) -> "ColumnStats":
        number = float if "float" in field.dtype else int
        value = str if named or "values" not in info else number
        return cls(
            type=field,
            nulls=int(info["nulls"]),
            values=Distribution._of(info["values"], number) if "values" in info else None,
            lengths=Distribution._of(info["lengths"], int) if "lengths" in info else None,
            distinct=int(info["distinct"]) if "distinct" in info else None,
            common=tuple((value(one["value"]), int(one["count"])) for one in info["common"]),
        )

    def _lines(self) -> list[tuple[str, str]]:
        lines = [("nulls", f"{self.nulls:,}")]
        named = bool(self.values and self.common) and isinstance(self.common[0][0], str)
        if self.values and not named:
            lines += self.values._lines("values")
        if self.lengths:
            lines += self.lengths._lines("lengths")
        if self.distinct is not None:
            lines.append(("distinct", f"{self.distinct:,}"))
        # Where no value occurs twice, the commonest say nothing.
        if named or (self.common and self.common[0][1] > 1):
            about = "about " * (self.distinct is None)
            lines += [
                ("" if index else "commonest", f"{value!r}: {about}{count:,}")
                for index, (value, count) in enumerate(self.common)
            ]
        return lines


@dataclass(frozen=True, repr=False)
class ValueStats:
    """Statistics of a source's columns. Those that the source lacks are None."""

    source: str
    samples: int
    labels: ColumnStats | None
    timestamps: ColumnStats | None
    weights: ColumnStats | None
    fields: dict[str, ColumnStats]

    @classmethod
    def _of(cls, source: str, info: dict[str, Any], schema: "SchemaRecord") -> "ValueStats":
        types = {name: Field(dtype, shape, nullable) for name, dtype, shape, nullable in schema[-1]}
        roles, fields = {}, {}
        for one in info["columns"]:
            name = one["name"]
            if "field" in one:
                fields[name] = ColumnStats._of(one, types[name])
            else:
                field = Field("float32" if name == "weight" else "int64")
                roles[name] = ColumnStats._of(
                    one, field, name == "label" and schema[0] == NAMED_LABELS
                )
        spreads = (spread for one in fields.values() for spread in (one.values, one.lengths))
        if any(spread and spread.count and not spread.histogram for spread in spreads):
            warnings.warn("some details are left out for so many fields: name fewer", stacklevel=3)
        labels, timestamps, weights = map(roles.get, ("label", "timestamp", "weight"))
        return cls(source, int(info["samples"]), labels, timestamps, weights, fields)

    def _sections(self) -> list[tuple[str, list[tuple[str, str]]]]:
        """Returns a title and lines for the source, and for each of its first columns."""
        roles = {"label": self.labels, "timestamp": self.timestamps, "weight": self.weights}
        fields = [*self.fields.items()][: _display.MOST_FIELDS]
        sections = [(f"{self.source!r}: {self.samples:,} samples", list[tuple[str, str]]())]
        sections += [(role, one._lines()) for role, one in roles.items() if one]
        sections += [(f"field {name!r}: {one.type}", one._lines()) for name, one in fields]
        if hidden := len(self.fields) - len(fields):
            sections.append((f"{hidden:,} more fields are not shown", []))
        return sections

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join([title, *(f"  {name:<13}{value}" for name, value in lines)])
            for title, lines in self._sections()
        )

    def _repr_html_(self) -> str:
        """Returns the tables that a notebook shows."""
        return _display.sections_html(self._sections())
