"""The type of a field."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from croupier.errors import InvalidArgumentError

STRINGS = ("bytes", "text", "json", "cbor", "npy")
NUMBERS = (
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64"),
)


def widen_bfloat16(bits: Any) -> Any:
    """Returns the float32 values of a bfloat16 field, which NumPy holds as uint16."""
    return np.asarray(bits.astype(np.uint32) << 16, np.uint32).view(np.float32)


@dataclass(frozen=True, init=False)
class Field:
    """What each sample holds under one name.

    Attributes:
        dtype: NumPy's name for a number, or "bfloat16", "bytes" or "text". Lists of other things
            than numbers are "json", or "cbor" if they hold bytes, and arrays of any shape "npy".
        shape: The shape of one sample's value. A leading None stands for any number of rows.
        nullable: Whether a sample may have no value.
    """

    dtype: str
    shape: tuple[int | None, ...]
    nullable: bool

    def __init__(
        self, dtype: Any, shape: tuple[int | None, ...] | int = (), nullable: bool = False
    ) -> None:
        name = str(dtype).removeprefix("torch.")
        if name == str(dtype) and not isinstance(dtype, str):
            name = np.dtype(dtype).name
        shape = (shape,) if isinstance(shape, int) else tuple(shape)
        if name not in NUMBERS + STRINGS:
            raise InvalidArgumentError(f"dtype {name!r} is none of {', '.join(NUMBERS + STRINGS)}")
        if None in shape[1:] or (shape and name in STRINGS):
            raise InvalidArgumentError(
                f"{name} cannot have the shape {shape}: only the first extent may be None, "
                "and only numbers have a shape"
            )
        object.__setattr__(self, "dtype", name)
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "nullable", bool(nullable))

    @property
    def variable(self) -> bool:
        """Whether samples differ in length, so that a batch has them as a `Ragged`."""
        return self.dtype in STRINGS or self.shape[:1] == (None,)

    def __str__(self) -> str:
        extents = ", ".join("*" if extent is None else str(extent) for extent in self.shape)
        return "nullable " * self.nullable + self.dtype + (f"[{extents}]" if extents else "")
