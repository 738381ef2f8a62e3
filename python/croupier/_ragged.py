"""A batch's values of a variable-length field."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from croupier import _native
from croupier.errors import InvalidArgumentError

_DECODERS: dict[str, Callable[[bytes], Any]] = {
    "bytes": bytes,
    "text": bytes.decode,
    "json": json.loads,
    "cbor": _native.from_cbor,
    "npy": lambda data: np.lib.format.read_array(io.BytesIO(data), allow_pickle=False),
}
_ENCODED = ("json", "cbor", "npy")


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


@dataclass(frozen=True, eq=False)
class Ragged:
    """Sample i is `values[offsets[i]:offsets[i + 1]]`, in NumPy arrays or torch tensors.

    Indexing and iterating give an array, `bytes`, `str` or a list for each sample, or None for a
    null.
    """

    values: Any
    offsets: Any
    nulls: Any
    dtype: str

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        if self.nulls is not None and self.nulls[index]:
            return None
        value = self.values[self.offsets[index] : self.offsets[index + 1]]
        if self.dtype not in _DECODERS:
            return value
        data = (value.numpy(force=True) if is_tensor(value) else np.asarray(value)).tobytes()
        return _DECODERS[self.dtype](data)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.dtype in _ENCODED:
            return np.array([*self], dtype)
        lengths = np.unique(self.lengths)
        if len(lengths) > 1:
            raise InvalidArgumentError("the samples differ in length: use .padded()")
        shape = (len(self), int(lengths.max(initial=0)), *self.values.shape[1:])
        return np.array(np.asarray(self.values).reshape(shape), dtype, copy=copy)

    @property
    def lengths(self) -> Any:
        return self.offsets[1:] - self.offsets[:-1]

    def tolist(self) -> list[Any]:
        return [value.tolist() if hasattr(value, "tolist") else value for value in self]

    def padded(self, fill: float = 0, length: int | None = None) -> tuple[Any, Any]:
        """A copy with `length` rows for each sample, and a mask that is true on the real rows.

        `length` defaults to the longest sample's. A longer sample is an error, and is never cut.
        """
        if self.dtype in _ENCODED:
            raise InvalidArgumentError(f"a {self.dtype} field has no rows to pad: index it instead")
        longest = int(self.lengths.max()) if len(self) else 0
        length = longest if length is None else length
        if length < longest:
            raise InvalidArgumentError(f"a sample has {longest} rows, but the length is {length}")
        if "float" not in str(self.values.dtype) and fill != int(fill):
            raise InvalidArgumentError(f"the fill {fill} does not fit {self.dtype}")
        shape = (len(self), length, *self.values.shape[1:])
        mask: Any
        padded: Any
        if not is_tensor(self.values):
            padded = np.full(shape, fill, self.values.dtype)
            mask = np.arange(length) < np.asarray(self.lengths)[:, None]
            padded[mask] = self.values
        else:
            import torch

            padded = self.values.new_full(shape, fill)
            mask = torch.arange(length, device=padded.device) < self.lengths[:, None]
            # torch cannot index into the wide unsigned types.
            padded[..., None].view(torch.uint8)[mask] = self.values[..., None].view(torch.uint8)
        return padded, mask
