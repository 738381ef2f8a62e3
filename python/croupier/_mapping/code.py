"""A hash of a function's code, which is the same in every process that defines it alike."""

import functools
import hashlib
import inspect
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
# An argument with one of these words in its name differs between ranks that do the same work.
_OF_THE_RANK = ("rank", "device", "gpu")


def code_hash(function: Callable[..., Any]) -> str:
    """Covers the code, its plain defaults, and the functions of its module that it names.

    Comments, line numbers and the values of variables play no part.
    """
    return hashlib.sha256(repr([*_parts(function, set())]).encode()).hexdigest()[:8]


def _parts(function: Any, seen: set[types.CodeType]) -> Iterator[Any]:
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        yield _arguments(function.keywords)
        yield from _parts(function.func, seen)
    elif inspect.ismethod(function):
        yield from _parts(function.__func__, seen)
    elif not inspect.isfunction(function):
        yield getattr(function, "__qualname__", type(function).__qualname__)
        for name in ("__call__", "forward"):
            if inspect.isfunction(method := getattr(type(function), name, None)):
                yield from _parts(method, seen)
    elif (code := function.__code__) not in seen:
        seen.add(code)
        yield _constant(code)
        parameters = inspect.signature(function).parameters
        yield _arguments({name: each.default for name, each in parameters.items()})
        for value in _named(function):
            if inspect.isfunction(value) and value.__module__ == function.__module__:
                yield from _parts(value, seen)


def _arguments(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return sorted(
        (name, value)
        for name, value in values.items()
        if isinstance(value, _PLAIN) and not any(word in name.lower() for word in _OF_THE_RANK)
    )


def _constant(value: Any) -> Any:
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, _constant(value.co_consts)
    if isinstance(value, tuple):
        return [*map(_constant, value)]
    # The order of a set differs from one process to the next.
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _named(function: types.FunctionType) -> Iterator[Any]:
    """Yields the values of the global and the enclosing variables that a function names."""
    codes = [function.__code__]
    while codes:
        code = codes.pop()
        codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
        yield from map(function.__globals__.get, code.co_names)
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue  # The variable has no value yet.
