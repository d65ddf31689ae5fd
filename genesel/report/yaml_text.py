"""YAML with every value as text, so that `no` and `007` stay what they are."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import yaml

from ..errors import GeneselError

_MOST_VALUES = 200_000  # once aliases are written out
_DEEPEST = 20


def parse_yaml(text: str, source: str) -> tuple[Any, set[str]]:
    """Lists, mappings and text, with None for `null`; and the top keys that hold an anchor."""
    try:
        top = yaml.compose(text, yaml.BaseLoader)
        value = top and _value(top, count(), 0)
    except RecursionError:
        raise GeneselError(f"{source} has lists nested more than {_DEEPEST} deep.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        around = "\n".join(text.split("\n")[max(line - 1, 0) : line + 1])[:100]
        raise GeneselError(f"{source}, line {line + 1}: {error.problem}, at {around!r}.") from None
    except yaml.YAMLError as error:
        raise GeneselError(f"{source} is not YAML text: {' '.join(str(error).split())}") from None
    pairs = top.value if isinstance(value, dict) else ()
    return value, {key.value for key, node in pairs if text.startswith("&", node.start_mark.index)}


def _value(node: Any, counter: Iterator[int], depth: int) -> Any:
    if next(counter) > _MOST_VALUES or depth > _DEEPEST:
        raise _refusal(f"it has over {_MOST_VALUES:,} values, or is nested too deep", node)
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, counter, depth + 1) for item in node.value]
    own: dict[str, Any] = {}
    for key, item in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _refusal("a key must be a name", key)
        if key.value in own:  # YAML would drop the first without a word
            raise _refusal(f"{key.value!r} is repeated", key)
        value = _value(item, counter, depth + 1)
        own[key.value] = None if value in ("", "null", "~") and item.style is None else value
    merged = own.pop("<<", [])
    for base in merged if isinstance(merged, list) else [merged]:
        if not isinstance(base, dict):
            raise _refusal("`<<` takes a mapping, such as `<<: *base`", node)
        own = base | own
    return own


def _refusal(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(None, None, problem, place.start_mark)
