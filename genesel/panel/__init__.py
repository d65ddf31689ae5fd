"""The frozen, portable model."""

from .model import Panel

__all__ = ["Panel"]
