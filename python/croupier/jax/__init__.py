"""Croupier under JAX. Importing this module makes `Batch`, `Samples` and `Ragged` pytrees."""

from croupier.jax import _trees  # noqa: F401
from croupier.jax._checkpoint import LoaderState
from croupier.jax._sharding import rank_and_world_size, to_global
from croupier.jax._words import prng_keys, split_words

__all__ = ["LoaderState", "prng_keys", "rank_and_world_size", "split_words", "to_global"]
