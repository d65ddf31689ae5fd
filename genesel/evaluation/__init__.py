"""Nested cross-validation and the evidence drawn from it."""

from .checkpoints import code_version
from .evidence import Evidence, gather_evidence
from .folds import outer_folds
from .nested import evaluate
from .result import Evaluation
from .runner import Runner

__all__ = [
    "Evaluation",
    "Evidence",
    "Runner",
    "code_version",
    "evaluate",
    "gather_evidence",
    "outer_folds",
]
