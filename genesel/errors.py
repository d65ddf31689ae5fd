"""The one exception for failures that users can mend, and help with wording it."""

import os
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral


class GeneselError(ValueError):
    """An expected failure. The message says what was found, where, and what to do."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of the stack."""
        return [f"\x1b[1;31mGeneselError\x1b[0m: {self}"]


def option(name: str, value: object = None) -> str:
    """A setting as the user would type it: `n_genes=5` in Python, `--n-genes 5` in a terminal."""
    if not os.environ.get("GENESEL_COMMAND"):
        return f"`{name}`" if value is None else f"`{name}={value!r}`"
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return " ".join(map(str, [f"--{flag}", *(value if isinstance(value, list) else [value])]))


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, quoted, and a count of the rest."""
    quoted = [repr(str(item)) for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def in_words(items: Iterable[object], most: int = 20) -> str:
    """`A, B and C`, or the first few and a count of the rest."""
    words = list(map(str, items))
    shown = words if len(words) <= most else [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(n: int, noun: str) -> str:
    """`1 gene` or `1,200 genes`."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def check_choice(kind: str, value: object, choices: Collection[str]) -> None:
    """Refuse a name that is not among the choices, suggesting the nearest."""
    if isinstance(value, str) and value in choices:
        return
    nearest = get_close_matches(str(value), list(choices), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise GeneselError(f"Unknown {kind} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    """Refuse a parameter that is not a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise GeneselError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
