"""Lets `**batch`, `dict(batch)` and `batch.keys()` have the fields, while `batch.keys` is an array.

All three ask for the attribute `keys` and call it. Only the caller's instruction tells them apart
from code that wants the array.
"""

import dis
import functools
import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

import numpy as np

_CACHE, _LOAD_ATTR = dis.opmap["CACHE"], dis.opmap["LOAD_ATTR"]
# From Python 3.12 on, `batch.keys()` is a LOAD_ATTR with this bit in its argument.
_METHOD_BIT = int(sys.version_info >= (3, 12))
_CALLS = {dis.opmap.get(name) for name in ("DICT_MERGE", "DICT_UPDATE", "LOAD_ATTR", "LOAD_METHOD")}


def keys_for(caller: FrameType, keys: Any, fields: Mapping[str, Any]) -> Any:
    code, at = caller.f_code.co_code, caller.f_lasti
    while code[at] == _CACHE:
        at -= 2
    if code[at] == _LOAD_ATTR and not code[at + 1] & _METHOD_BIT:
        return keys
    if code[at] in _CALLS:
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
