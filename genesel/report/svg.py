"""A matplotlib figure as SVG."""

import io
import warnings
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG

_MOST_SHAPES = 2_000  # drawn as vectors in one collection; more become a picture
# Text stays text: it can be edited, and the reader's fonts supply any glyph that ours lack.
_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "genesel"}
_PHONE = 4.4  # inches, at which 10-point text is 11 pixels on a phone
_NARROWEST_AXES = 1.9  # inches, which hold four or five ticks


class _Canvas(FigureCanvasSVG):
    """Measures all figures with one renderer, which remembers the size of each text."""

    renderer = RendererSVG(0, 0, io.StringIO())

    def get_renderer(self) -> RendererSVG:
        return self.renderer


def to_svg(figure: Any) -> bytes:
    """What `savefig` gives with a tight box, without the trial drawing that it makes first."""
    for shapes in (each for ax in figure.axes for each in ax.collections):
        values = shapes.get_array()
        if max(len(shapes.get_offsets()), 0 if values is None else values.size) > _MOST_SHAPES:
            shapes.set_rasterized(True)
    buffer = io.BytesIO()
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings(), ExitStack() as undo:
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        engine = figure.get_layout_engine()
        undo.callback(figure.set, canvas=figure.canvas, dpi=figure.dpi, layout_engine=engine)
        figure.set(canvas=_Canvas(figure), dpi=72, layout_engine=None)
        if engine:
            engine.execute(figure)
        box = figure.get_tightbbox().padded(0.1)
        figure.savefig(buffer, format="svg", dpi=200, bbox_inches=box, metadata={"Date": None})
    return buffer.getvalue()


def for_phones(figure: Any) -> bytes | None:
    """A figure that has been drawn, narrower but with text of the same size.

    It keeps the room that its labels and legend take. None if it would be crowded even so.
    """
    width, height = figure.get_size_inches()
    spans = [ax.get_position(original=True).width for ax in figure.axes]
    needed = width * (1 - sum(spans)) + _NARROWEST_AXES * sum(span > 0.2 for span in spans)
    figure.set_size_inches(min(width, max(_PHONE, needed)), height)
    try:
        with warnings.catch_warnings(action="ignore", record=True):
            svg = to_svg(figure)
            return None if any(map(_has_crowded_ticks, figure.axes)) else svg
    finally:
        figure.set_size_inches(width, height)


def _has_crowded_ticks(ax: Any) -> bool:
    level = [tick for tick in ax.get_xticklabels() if tick.get_text() and not tick.get_rotation()]
    return any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(level))
