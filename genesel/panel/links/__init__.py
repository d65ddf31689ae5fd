"""From a panel's linear scores to probabilities, survival or a number: a link for each outcome.

A link is fitted to scores from inner folds, which is what keeps its predictions honest: on the
samples that chose them, genes always look better than they are.
"""

from .base import Link, target_spread
from .classes import ClassLink
from .survival import SurvivalLink
from .value import ValueLink

__all__ = ["LINKS", "ClassLink", "Link", "SurvivalLink", "ValueLink", "target_spread"]

LINKS: dict[str, type[Link]] = {link.kind: link for link in (ClassLink, ValueLink, SurvivalLink)}
