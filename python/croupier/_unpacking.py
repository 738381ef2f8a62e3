"""Lets `model(**batch)` and `dict(batch)` have the fields, while `batch.keys` is an array.

Both ask for an attribute `keys` and call it. They ask from within the interpreter, so the caller's
instruction tells them apart from code that spells out `batch.keys`.
"""

import dis
import functools
from collections.abc import Mapping
from types import FrameType
from typing import Any

import numpy as np

_MERGES = {dis.opmap["DICT_MERGE"], dis.opmap["DICT_UPDATE"]}
_LOAD_ATTR = dis.opmap["LOAD_ATTR"]


def keys_for(caller: FrameType, keys: Any, fields: Mapping[str, Any]) -> Any:
    instruction = caller.f_code.co_code[caller.f_lasti]
    if instruction == _LOAD_ATTR:
        return keys
    if instruction in _MERGES:
        return fields.keys
    # The caller has called `dict`, or `getattr`. Where it may be either, the array serves both.
    if not {"dict", "OrderedDict", "update"}.intersection(caller.f_code.co_names):
        return keys
    if isinstance(keys, np.ndarray):
        both = keys.view(_callable(np.ndarray))
    elif hasattr(keys, "as_subclass"):
        tensor: type = type(keys)
        both = keys.as_subclass(_callable(tensor))
    else:
        return keys
    both.names = list(fields)
    return both


@functools.cache
def _callable(base: type) -> Any:
    def plain(self: Any) -> Any:
        return self.view(base) if base is np.ndarray else self.as_subclass(base)

    members = {
        "__call__": lambda self: self.names,
        "__reduce_ex__": lambda self, protocol: plain(self).__reduce_ex__(protocol),
    }
    return type(base.__name__, (base,), members)
