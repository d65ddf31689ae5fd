"""Printing, with users' names as text, so that none can steer the terminal."""

import re
import sys

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: object) -> None:
    """Print a result."""
    print(_UNPRINTABLE.sub(" ", str(text)))


def tell(text: object) -> None:
    """Print progress, a note or an error."""
    print(_UNPRINTABLE.sub(" ", str(text)), file=sys.stderr, flush=True)
