"""The depth around an outline, and how well a plane explains it."""

from dataclasses import dataclass

import numpy as np

from glass_perception.arrays import Flags, Floats
from glass_perception.obstacles.outlines import LEFT, LOWER, RIGHT, Outline
from glass_perception.obstacles.view import View

# Pixels outward from the outline. A mask may cover its frame, or stop short of it.
OFFSETS = np.array([-4.0, -2, 1, 2, 3, 5, 8])
INSIDE = np.array([-16.0, -7, -2])  # what is seen through the glass: at the first of these with a reading
OUTSIDE = 14.0  # with the edge, this gives the slope of the surface beside the glass
NOISE, THICKNESS = 0.006, 0.025  # of inverse depth: a sensor's, in 1/m, and a frame's, as a share
BACKGROUND_WEIGHT = 0.2  # of a surface that goes on behind the glass
DENT_WEIGHT = 0.1


@dataclass(frozen=True)
class Ring:
    """For each point of an outline, what stands beside it and what is seen through the glass there."""

    rays: Floats
    inverse: Floats  # depth; 0 for none
    inner_rays: Floats
    inner_inverse: Floats
    is_unbroken: Flags  # one surface runs past the edge
    on_floor: Flags
    is_base: Flags  # the floor, a rail or a sill, at a lower edge

    def part(self, chosen: Flags) -> "Ring":
        return Ring(*(each[chosen] for each in vars(self).values()))


def measure_ring(outline: Outline, view: View) -> Ring:
    assert view.depth is not None
    unit = max(view.camera.width / 640, view.camera.width / view.depth.shape[1])
    offsets = np.array([*OFFSETS, *INSIDE, OUTSIDE]) * unit
    pixels = outline.pixels[:, None] + outline.outward[:, None] * offsets[:, None]
    inverse = view.inverse_depths(pixels)
    # The floor comes nearer with every pixel, so only a steeper step than its own counts as a frame.
    price = 1.8 / (view.camera.fy * min(view.camera_height or 0.5, 0.5))
    merit = np.where(inverse > 0, inverse - price * np.abs(offsets - unit), -np.inf)
    rows, best = np.arange(len(pixels)), merit[:, : len(OFFSETS)].argmax(axis=1)
    through = inverse[:, len(OFFSETS) : -1] * (view.look_up(view.mask, pixels[:, len(OFFSETS) : -1]) > 0)
    inside = (through > 0).argmax(axis=1)
    inner, inside = through[rows, inside], inside + len(OFFSETS)
    rays, inner_rays, outer_rays = view.rays(
        np.stack([pixels[rows, best], pixels[rows, inside], pixels[:, -1]])
    )
    beside, outer = inverse[rows, best] * ~outline.cut, inverse[:, -1]
    carried_on = outer + (beside - outer) * (offsets[-1] - offsets[inside]) / (offsets[-1] - offsets[best])
    is_unbroken = (inner > 0) & (outer > 0) & (np.abs(inner - carried_on) < 2 * NOISE + THICKNESS * beside)
    on_floor = (outline.side == LOWER) & (beside > 0) & (outer > 0) & view.knows_up
    if on_floor.any():
        # A floor keeps its height towards the camera; a wall's would differ as the rays' do.
        height = rays[on_floor, 2] / beside[on_floor]
        descent = height - outer_rays[on_floor, 2] / outer[on_floor]
        as_wall = height - outer_rays[on_floor, 2] / beside[on_floor]
        on_floor[on_floor] = (np.abs(descent) < as_wall / 2) & (height < 0.8 * view.floor_level)
    steps_back = (outline.side == LOWER) & (inner > 0) & (inner < beside - 2 * NOISE - THICKNESS * beside)
    # A floor, or a ceiling, goes on behind frameless glass too, yet ends it.
    is_unbroken &= (outline.side == LEFT) | (outline.side == RIGHT)
    return Ring(rays, beside, inner_rays, inner, is_unbroken, on_floor, on_floor | steps_back)


def point_weights(outline: Outline, ring: Ring) -> Floats:
    """Each side's points add up to 1, less those with no reading."""
    weights = np.where(outline.convex | ring.on_floor, 1, DENT_WEIGHT) * ~outline.cut
    totals = np.maximum(np.bincount(outline.side, np.maximum(weights, 0.4) * ~outline.cut, 4), 3)
    return weights / totals[outline.side] * (ring.inverse > 0)


def support_for(planes: Floats, ring: Ring) -> tuple[Floats, Flags]:
    """For each plane and point: how much the point speaks for the plane, and whether it lies behind it."""
    tolerance = NOISE + THICKNESS * ring.inverse * (1 + ring.inverse / 2)
    nearer = ring.inverse - planes @ ring.rays.T
    goes_on = (ring.inner_inverse > 0) & (ring.inner_inverse - planes @ ring.inner_rays.T > -tolerance)
    closeness = np.maximum(1 - (nearer / (1.5 * tolerance)) ** 2, 0) * (ring.inverse > 0)
    return closeness * np.where(goes_on | ring.is_unbroken, BACKGROUND_WEIGHT, 1), (nearer < -tolerance) & (
        ring.inverse > 0
    )
