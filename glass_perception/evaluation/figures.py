"""Draws the curves and the sheet of worst pictures."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import cast

import cv2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from glass_perception.arrays import Grey, Rgb
from glass_perception.overlay import GLASS_COLOUR
from glass_perception.sensors.masks import BACKGROUND, GLASS, UNSURE
from glass_perception.training.scores import HALF, Curves

TILE_PIXELS = 320
SHEET_COLUMNS = 3
COLOURS = {"found": GLASS_COLOUR, "missed": (230, 30, 30), "invented": (255, 220, 0), "unsure": (128,) * 3}


def draw_curves(methods: Mapping[str, Curves]) -> Rgb:
    figure = Figure((11, 5), dpi=100, layout="constrained")
    by_recall, by_threshold = figure.subplots(1, 2)
    for name, curves in methods.items():
        # Where nothing is marked any more, precision is undefined rather than 0.
        by_recall.plot(curves.recall[curves.recall > 0], curves.precision[curves.recall > 0], ".-", ms=3)
        by_threshold.plot(np.arange(256) / 255, curves.f, label=f"{name}: maxF {curves.f.max():.3f}")
    for axes, x, y in ((by_recall, "recall", "precision"), (by_threshold, "threshold", "F (β² = 0.3)")):
        axes.set(xlabel=x, ylabel=y, xlim=(0, 1.01), ylim=(0, 1.01))
        axes.grid(alpha=0.3)
    if methods:
        by_threshold.legend(loc="lower center")
    return _pixels(figure)


def draw_errors(predicted: Grey, mask: Grey, photo: Rgb | None) -> Rgb:
    """A thumbnail of the photo, or else of the prediction, beside one of what was right and wrong."""
    marked = predicted >= HALF
    areas = {
        "found": marked & (mask == GLASS),
        "missed": ~marked & (mask == GLASS),
        "invented": marked & (mask == BACKGROUND),
        "unsure": mask == UNSURE,
    }
    errors = np.zeros((*mask.shape, 3), np.uint8) if photo is None else photo // 3
    for name, area in areas.items():
        errors[area] = errors[area] // 2 + np.array(COLOURS[name]) * 4 // 5
    shown = cv2.cvtColor(predicted, cv2.COLOR_GRAY2RGB) if photo is None else photo
    size = [math.ceil(side * TILE_PIXELS / max(mask.shape)) for side in mask.shape[::-1]]
    return np.hstack([cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (shown, errors)])


def draw_sheet(tiles: Sequence[tuple[str, Rgb]]) -> Rgb:
    rows = max(math.ceil(len(tiles) / SHEET_COLUMNS), 1)
    figure = Figure((5.6 * SHEET_COLUMNS, 2.6 * rows + 0.5), dpi=100, layout="constrained")
    for place, (caption, tile) in enumerate(tiles, 1):
        axes = figure.add_subplot(rows, SHEET_COLUMNS, place)
        axes.imshow(tile)
        axes.set_title(caption.encode(errors="replace").decode(), fontsize=10, parse_math=False)
        axes.set_axis_off()
    key = [Patch(color=f"#{bytes(colour).hex()}", label=name) for name, colour in COLOURS.items()]
    figure.legend(handles=key, loc="outside upper center", ncols=len(key), frameon=False)
    return _pixels(figure)


def _pixels(figure: Figure) -> Rgb:
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a file name in a script that the font lacks
        canvas.draw()
    return cast(Rgb, cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2RGB))
