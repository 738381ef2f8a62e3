"""Croupier with Hugging Face's Accelerate, transformers and TRL. Each is imported on use."""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["PreparedLoader", "SFTTrainer", "Trainer", "prepare"]

if TYPE_CHECKING:
    from croupier.hf._prepare import PreparedLoader, prepare
    from croupier.hf._sft import SFTTrainer
    from croupier.hf._trainer import Trainer
else:
    _MODULES = {
        "PreparedLoader": "_prepare",
        "prepare": "_prepare",
        "SFTTrainer": "_sft",
        "Trainer": "_trainer",
    }

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'croupier.hf' has no attribute {name!r}")
        return getattr(importlib.import_module(f"croupier.hf.{_MODULES[name]}"), name)
