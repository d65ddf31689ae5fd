"""Nested cross-validation and the evidence drawn from it."""

from .checkpoints import code_version
from .folds import outer_folds
from .runner import Runner

__all__ = ["Runner", "code_version", "outer_folds"]
