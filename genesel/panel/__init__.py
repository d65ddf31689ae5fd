"""The panel: how its genes are chosen, and the frozen equation that travels."""

from .frozen import Panel

__all__ = ["Panel"]
