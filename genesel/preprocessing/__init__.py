"""From values as users have them to log-scale values, fitted on training samples only."""

from .logs import Conversion, levels_lost, log_terms, to_log
from .preprocessor import Preprocessor
from .scale import infer_scale, scale_of
