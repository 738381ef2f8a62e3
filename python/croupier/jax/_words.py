"""Keeps 64-bit numbers whole, which JAX by default cuts to 32 bits without a word."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from croupier._batch import Batch


def split_words(numbers: Any) -> NDArray[np.uint32]:
    """Returns 64-bit integers as uint32, with a last axis for the high word and the low word."""
    numbers = np.asarray(numbers)
    if numbers.dtype not in (np.int64, np.uint64):
        raise TypeError(f"split_words takes int64 or uint64, not {numbers.dtype}")
    return np.stack([numbers >> 32, numbers], axis=-1).astype(np.uint32)


def seed_words(batch: Batch) -> Any:
    """Returns a batch's seeds as pairs of words, which they are already once JAX has had them."""
    seeds = batch.seeds
    whole = isinstance(seeds, np.ndarray) and seeds.dtype == np.int64 and seeds.ndim == 1
    return split_words(seeds) if whole else seeds


def prng_keys(batch: Batch) -> Any:
    """Returns a Threefry key for each sample, made of all the bits of its seed.

    The call works inside and outside `jax.jit`, and on a global batch.
    """
    if not isinstance(batch, Batch):
        raise TypeError(f"prng_keys takes a whole batch from a loader, not {type(batch).__name__}")
    return jax.random.wrap_key_data(seed_words(batch), impl="threefry2x32")


def overflow(name: str, array: Any) -> str | None:
    """Returns a message if JAX's type for the array cannot hold its values, and else None."""
    if not isinstance(array, np.ndarray) or array.dtype not in (np.int64, np.uint64, np.float64):
        return None
    narrow = np.dtype(jax.dtypes.canonicalize_dtype(array.dtype))
    if narrow == array.dtype or not array.size:
        return None
    if array.dtype == np.float64:
        if np.abs(array).max(initial=0, where=np.isfinite(array)) <= np.finfo(narrow).max:
            return None
        remedy = "scale them"
    else:
        if np.iinfo(narrow).min <= array.min() and array.max() <= np.iinfo(narrow).max:
            return None
        remedy = f"set {name} = croupier.jax.split_words({name})"
    return (
        f"{name} has values that do not fit the {narrow} that JAX turns them into: {remedy} "
        'in the transform, or call jax.config.update("jax_enable_x64", True)'
    )
