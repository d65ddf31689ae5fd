"""The genes that targeted assays usually carry as references."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ..storage import facts

ABUNDANT = frozenset(facts("genes")["housekeepers"]["abundant"])
HOUSEKEEPERS = ABUNDANT.union(facts("genes")["housekeepers"]["others"])
# TaqMan cards write GAPDH-Hs99999905_m1; a repeated id is GAPDH#2.
_ASSAY = re.compile(r"[-_. ](HS|MM|RN)\d{8}_\w+$|#\d+$| ")


def named_in(symbols: Sequence[str], names: Collection[str] = HOUSEKEEPERS) -> np.ndarray:
    """A mask of the symbols that are among the names, in any case, so that mouse genes count."""
    return np.array([_ASSAY.sub("", str(symbol).upper()) in names for symbol in symbols], bool)
