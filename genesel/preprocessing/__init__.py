"""From values as users have them to log-scale values, fitted on training samples only."""

from .preprocessor import Preprocessor
from .scale import infer_scale

__all__ = ["Preprocessor", "infer_scale"]
