"""A picture's own panes, changed. The mask stays right, and the frames stay real."""

import string
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from glass_perception.arrays import Grey, Rgb
from glass_perception.sensors.masks import GLASS
from glass_perception.training.painting import blend, frosted, through_glass
from glass_perception.training.views import CLOSE_GLASS_SHARE, UNIT_SQUARE, homography

_LETTERS = list(string.ascii_uppercase * 2 + string.ascii_lowercase + string.digits + "%&    ")
_FONTS = (cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_SCRIPT_COMPLEX)


def new_view_behind(rgb: Rgb, mask: Grey, scene: Rgb, reflection: Rgb, rng: Generator) -> Rgb:
    """The photo's own panes, now showing `scene`."""
    return blend(rgb, through_glass(scene, reflection, rng), _inside_panes(mask))


def spotless_panes(rgb: Rgb, mask: Grey, scene: Rgb, rng: Generator) -> Rgb:
    """Panes that leave no trace: they show `scene` as it is, or their own view without its haze.

    All other drawn and rendered glass tints or reflects, which alone would teach that a clear view is open.
    """
    if (mask == GLASS).mean() > CLOSE_GLASS_SHARE[1]:  # no frame would be left to tell by
        return rgb
    panes = _inside_panes(mask)
    if rng.random() < 0.3 and len(own := rgb[panes == 255][::7]):
        darkest, lightest = np.percentile(own, (2, 98), axis=0)
        gain = np.minimum(rng.uniform(180, 280) / (lightest - darkest + 1), 2.5)
        scene = cast(Rgb, cv2.transform(rgb, np.column_stack([np.diag(gain), -gain * darkest])))
    return blend(rgb, cast(Rgb, cv2.convertScaleAbs(scene, alpha=rng.uniform(0.7, 1.4))), panes)


def frosted_film(rgb: Rgb, mask: Grey, rng: Generator) -> Rgb:
    """The picture's own panes under an office's privacy film: a band that ends sharply, or fades."""
    rows, columns = np.indices(mask.shape, np.float32) / len(mask)
    height = rows + rng.normal(0, 0.2) * (columns - 0.5)
    from_edge = rng.uniform(0.1, 0.7) - np.abs(height - rng.uniform(0.15, 0.65))
    cover = np.clip(0.5 + from_edge / rng.choice([0.005, 0.1, 0.25]), 0, 1)
    return blend(rgb, frosted(rgb, rng), cover * _inside_panes(mask))


def veiled_panes(rgb: Rgb, mask: Grey, reflection: Rgb, rng: Generator) -> Rgb:
    """The panes before a dark room or a bright sky, frosted, or in glare: little shows but their frames."""
    kind = rng.choice(["dark", "bright", "frosted", "glare"])
    if kind == "dark":
        veiled = cv2.addWeighted(rgb, rng.uniform(0.05, 0.4), reflection, rng.uniform(0, 0.25), 4)
    elif kind == "bright":
        veiled = cv2.convertScaleAbs(rgb, alpha=rng.uniform(0.8, 2.5), beta=rng.uniform(50, 200))
    else:
        veiled = frosted(rgb, rng) if kind == "frosted" else through_glass(rgb, reflection, rng)
    return blend(rgb, cast(Rgb, veiled), _inside_panes(mask))


def lettering(rgb: Rgb, mask: Grey, rng: Generator) -> Rgb:
    """Words or a row of safety dots, on the panes or anywhere, so that they alone do not mean glass."""
    height, width = mask.shape
    panes, ink = _inside_panes(mask), np.zeros_like(mask)
    on_panes = panes.any() and rng.random() < 0.8
    y, x = rng.choice(np.argwhere(panes)) if on_panes else rng.integers(mask.shape)
    size = round(height * np.exp(rng.uniform(np.log(0.025), np.log(0.2))))
    if rng.random() < 0.25:
        for at in range(0, width, size + 3):
            cv2.circle(ink, (at, int(y)), size // 3, (255,), cv2.FILLED, cv2.LINE_AA)
    else:
        font, stroke = int(rng.choice(_FONTS)), 1 + int(size * rng.uniform(0, 0.2))
        for line in range(rng.integers(1, 5)):
            words = "".join(rng.choice(_LETTERS, rng.integers(3, 12)))
            start = int(x - 0.4 * size * len(words)), int(y + 1.5 * size * (line - 0.5))
            cv2.putText(ink, words, start, font, size / 22, (255,), stroke, cv2.LINE_AA)
    slant = homography(*((UNIT_SQUARE + rng.normal(0, 0.05, (2, 4, 2))) * (width, height)))
    opacity = cv2.warpPerspective(ink, slant, (width, height)) * rng.uniform(0.6, 1)
    colour = rng.uniform(0, 255, 3) if rng.random() < 0.5 else rng.uniform(190, 255)
    return blend(rgb, np.full_like(rgb, colour), opacity * (panes / 255 if on_panes else 1))


def _inside_panes(mask: Grey) -> Grey:
    """Keeping the rim of each pane hides the error in its outline."""
    inside = cv2.erode((mask == GLASS).view(np.uint8) * np.uint8(255), np.ones((3, 3), np.uint8))
    return cast(Grey, cv2.GaussianBlur(inside, (5, 5), 0))
