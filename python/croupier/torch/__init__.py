"""Croupier behind a `torch.utils.data.DataLoader`."""

from croupier.torch._dataset import Dataset
from croupier.torch._samplers import BatchSampler, Sampler

__all__ = ["BatchSampler", "Dataset", "Sampler"]
