"""HTML from the templates in this folder, with every variable escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

_FILES = PackageLoader(__name__, "")
_TEMPLATES = Environment(loader=_FILES, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render(template: str, /, **variables: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(**variables))
