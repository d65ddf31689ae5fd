"""Nested cross-validation and the evidence drawn from it."""

from .runner import Runner

__all__ = ["Runner"]
