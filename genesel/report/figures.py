"""A matplotlib figure as an SVG file and as HTML."""

import base64
import io
import warnings
from html import escape
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.collections import Collection

_MOST_SHAPES = 2_000  # drawn as vectors in one collection; more become a picture
# Text stays text: it can be edited, and the reader's fonts supply any glyph that ours lack.
_SVG_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "genesel"}


def to_svg(drawing: Any) -> bytes:
    """Draw the figure of an Axes (or a Figure), and close it."""
    figure = drawing.figure
    for shapes in figure.findobj(Collection):
        values = shapes.get_array()
        if max(len(shapes.get_offsets()), 0 if values is None else values.size) > _MOST_SHAPES:
            shapes.set_rasterized(True)
    buffer = io.BytesIO()
    with mpl.rc_context(_SVG_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format="svg", dpi=200, bbox_inches="tight", metadata={"Date": None})
    plt.close(figure)
    return buffer.getvalue()


def to_html(svg: bytes, caption: str, alt: str) -> str:
    """The picture and its caption. As an image, an SVG can run no script and load nothing."""
    source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    return (
        f'<figure class="plot"><img src="{source}" alt="{escape(alt)}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )
