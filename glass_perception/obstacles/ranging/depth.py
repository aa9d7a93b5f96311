"""Ranges a pane by fitting a plane to the depth around its outline.

Beside an edge there may be the frame, which is on the plane; something that stands in front; or, where there
is no frame, the background. Planes through random points are scored by how many sides they explain.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from glass_perception.arrays import Flags, Floats, Indices
from glass_perception.obstacles.geometry import bearing, length, on_plane, vertical_plane
from glass_perception.obstacles.outlines import LOWER, UPPER, Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.view import View

# Pixels outward from the outline. A mask may cover its frame, or stop short of it.
OFFSETS = np.array([-16.0, -4, -2, 1, 2, 3, 5, 8])  # the first shows what is seen through the glass
NOISE, THICKNESS = 0.006, 0.025  # of inverse depth: a sensor's, in 1/m, and a frame's, as a share
BACKGROUND_WEIGHT = 0.2  # of a surface that goes on behind the glass
DENT_WEIGHT = 0.1
RIVAL_SHARE = 0.7  # of the best score, from which a nearer plane is preferred
WIDEST_GAP = 0.12  # metres of air below a pane that stands on the floor
_DRAWS = np.random.default_rng(0).random((3, 64))
_UPRIGHT = 40  # of the draws; the others may lean


@dataclass(frozen=True)
class Ring:
    """For each point of an outline, what stands beside it and what is seen through the glass there."""

    rays: Floats
    inverse: Floats  # depth; 0 for none
    inner_rays: Floats
    inner_inverse: Floats
    on_floor: Flags

    def part(self, chosen: Flags) -> "Ring":
        return Ring(*(each[chosen] for each in vars(self).values()))


def range_by_depth(region: Outline, view: View) -> Iterator[tuple[Outline, Estimate | None]]:
    """The region's pieces. Those that are one pane, with something in front of it, come joined."""
    if view.depth is None:
        yield from ((piece, None) for piece in region.split())
        return
    ring = _measure(region, view)
    whole = _fit(region, ring, view)
    if not region.pieces:
        yield region, whole
        return
    joined: list[Flags] = []
    for chosen in (*region.pieces, None):
        if chosen is not None:
            piece, part = region.part(chosen), ring.part(chosen)
            own = _own_plane(piece, part, whole, view)
            if own is whole and whole is not None and not _is_overhead(piece, part, region, whole.plane):
                joined.append(chosen)
                continue
        if joined:
            yield region.part(reduce(np.logical_or, joined)), whole
            joined = []
        if chosen is not None:
            yield piece, own


def _measure(outline: Outline, view: View) -> Ring:
    assert view.depth is not None
    unit = max(view.camera.width / 640, view.camera.width / view.depth.shape[1])
    offsets = OFFSETS * unit
    pixels = outline.pixels[:, None] + outline.outward[:, None] * offsets[:, None]
    inverse = view.inverse_depths(pixels)
    # The floor comes nearer with every pixel, so only a steeper step than its own counts as a frame.
    price = 1.8 / (view.camera.fy * min(view.camera_height or 0.5, 0.5))
    merit = np.where(inverse > 0, inverse - price * np.abs(offsets - unit), -np.inf)
    rows, best = np.arange(len(pixels)), merit[:, 1:].argmax(axis=1) + 1
    rays, inner_rays, outer_rays = view.rays(np.stack([pixels[rows, best], pixels[:, 0], pixels[:, -1]]))
    beside = inverse[rows, best] * ~outline.cut
    inner = inverse[:, 0] * (view.look_up(view.mask, pixels[:, 0]) > 0)
    on_floor = np.zeros(len(rows), bool)
    lower = (outline.side == LOWER) & (inner > 0) & (inverse[:, -1] > 0) & (beside > 0)
    if view.knows_up and lower.sum() > 2:
        # A floor has one height before, at and behind the edge; a wall's heights differ as the rays' do.
        heights = [
            each[lower, 2] / depth[lower]
            for each, depth in ((rays, beside), (inner_rays, inner), (outer_rays, inverse[:, -1]))
        ]
        as_wall = (inner_rays[lower, 2] - outer_rays[lower, 2]) / beside[lower]
        is_level = np.abs(heights[1] - heights[2]) < as_wall / 2
        is_low = heights[0] < -0.75 * (view.camera_height or 0.4)
        on_floor[lower] = is_level & is_low
    return Ring(rays, beside, inner_rays, inner, on_floor)


def _fit(outline: Outline, ring: Ring, view: View) -> Estimate | None:
    weights = _weights(outline, ring)
    if np.count_nonzero(weights) < 4:
        return None
    planes = _candidates(ring, weights)
    support, behind = _support(planes, ring)
    lean = np.abs(planes[:, 2]) / np.maximum(length(planes), 1e-9)
    prior = np.where(lean > (0.05 if view.knows_up else 0.7), 0.6, 1.0) * (planes @ outline.centre > 0)
    edge = outline.lower_edge
    if ring.on_floor.any() and edge is not None:
        prior *= _stands_on_floor(planes, ring, edge.is_straight)
    scores = support @ weights * prior
    best = int(scores.argmax())
    if scores[best] <= 0:
        return None
    # What is left in front of the best plane may be the frame, and that plane the background.
    in_front = (support[best] == 0) & ~behind[best]
    rivals = support @ (weights * in_front) * prior
    if rivals.max() > RIVAL_SHARE * scores[best]:
        best = int(rivals.argmax())
    plane = planes[best]
    inliers = (support[best] > 0) & (weights > 0)
    for _ in range(2):
        if inliers.sum() < 3:
            return None
        plane = _refine(ring.rays[inliers], ring.inverse[inliers], view.knows_up and lean[best] < 0.2)
        fitted = _support(plane[None], ring)[0][0]
        inliers = (fitted > 0) & (weights > 0)
    return _judge(plane, fitted, weights, outline, ring) if inliers.sum() >= 3 else None


def _weights(outline: Outline, ring: Ring) -> Floats:
    """Each side's points add up to 1, less those with no reading."""
    weights = np.where(outline.convex, 1, DENT_WEIGHT) * ~outline.cut
    totals = np.maximum(np.bincount(outline.side, weights, 4), 3)
    return weights / totals[outline.side] * (ring.inverse > 0)


def _candidates(ring: Ring, weights: Floats) -> Floats:
    cumulative = np.cumsum(weights)
    drawn: Indices = np.searchsorted(cumulative, _DRAWS * cumulative[-1])
    first, second, third = ring.rays[drawn] / ring.inverse[drawn][..., None]
    along, up = second - first, third - first
    up[:_UPRIGHT] = 0, 0, 1
    along[:4] = first[:4, [1, 0, 2]] * (-1, 1, 0)  # facing the camera, in case there is a single post
    normals = along[:, [1, 2, 0]] * up[:, [2, 0, 1]] - along[:, [2, 0, 1]] * up[:, [1, 2, 0]]
    offsets = np.einsum("ij,ij->i", normals, first)
    # A plane that nearly holds the camera would explain a whole edge at any depth.
    is_usable = np.abs(offsets) > 0.03 * length(normals) * length(first)
    return normals * (is_usable / np.where(is_usable, offsets, 1))[:, None]


def _support(planes: Floats, ring: Ring) -> tuple[Floats, Flags]:
    """For each plane and point: how much the point speaks for the plane, and whether it lies behind it."""
    tolerance = NOISE + THICKNESS * ring.inverse * (1 + ring.inverse / 2)
    nearer = ring.inverse - planes @ ring.rays.T
    goes_on = (ring.inner_inverse > 0) & (ring.inner_inverse - planes @ ring.inner_rays.T > -tolerance)
    closeness = np.maximum(1 - (nearer / (1.5 * tolerance)) ** 2, 0) * (ring.inverse > 0)
    return closeness * np.where(goes_on, BACKGROUND_WEIGHT, 1), (nearer < -tolerance) & (ring.inverse > 0)


def _stands_on_floor(planes: Floats, ring: Ring, is_straight: bool) -> Floats:
    """Glass does not reach below the floor, and a straight edge with floor beside it does not hover."""
    rays, inverse = ring.rays[ring.on_floor], ring.inverse[ring.on_floor]
    gaps = rays[:, 2] / np.maximum(planes @ rays.T, 1e-3) - rays[:, 2] / inverse
    wrong = (gaps < -WIDEST_GAP) | ((gaps > WIDEST_GAP) & is_straight)
    return np.where(wrong.sum(axis=1) > max(2, len(rays) / 2), 0.15, 1)


def _refine(rays: Floats, inverse: Floats, is_upright: bool) -> Floats:
    if is_upright:
        return vertical_plane(rays, inverse)
    # A single edge leaves the lean open; the small penalty then settles it as upright.
    penalty = np.diag([1e-9, 1e-7, 1e-5]) * len(rays)
    return np.linalg.solve(rays.T @ rays + penalty, inverse @ rays)


def _judge(plane: Floats, support: Floats, weights: Floats, outline: Outline, ring: Ring) -> Estimate | None:
    inliers = (support > 0) & (weights > 0)
    framed = np.bincount(outline.side, weights * (support > BACKGROUND_WEIGHT), 4)
    explained = np.bincount(outline.side, weights * inliers, 4)
    # One surface around and below the outline is the pane itself, for frameless glass would have to hover.
    is_surface = (
        explained[LOWER] > 0.6
        and explained.sum() > 0.7 * weights.sum()
        and abs(plane[2]) < 0.7 * length(plane)
    )
    if framed.sum() < 0.35 and not is_surface:
        return None
    covered = np.ptp(bearing(ring.rays[inliers])) / max(np.ptp(outline.bearings), 1e-6)
    from_sides = explained[LOWER] < 0.3
    if covered < 0.3 or (outline.rays @ plane <= 0).any():
        depth = float(np.median(ring.rays[inliers] @ outline.unit_plane / ring.inverse[inliers]))
        error = 0.3 if outline.direction is None else 0.08
        return (
            Estimate(outline.unit_plane / depth, "depth", error, from_sides=from_sides) if depth > 0 else None
        )
    error = (
        0.01
        + 0.002 / float(plane @ outline.centre)
        + (0.02 if max(explained[LOWER], explained[UPPER]) < 0.3 else 0)
    )
    return Estimate(plane, "depth", error, from_sides=from_sides)


def _own_plane(piece: Outline, ring: Ring, whole: Estimate | None, view: View) -> Estimate | None:
    """The region's plane, unless the piece's own surroundings speak against it."""
    if whole is None:
        return _fit(piece, ring, view)
    weights = _weights(piece, ring)
    support = _support(whole.plane[None], ring)[0][0]
    explained = np.bincount(piece.side, weights * (support > BACKGROUND_WEIGHT), 4)
    if explained[LOWER] > 0.7:
        return whole
    own = _fit(piece, ring, view)
    if own is None:
        return whole if explained.sum() > 0.3 else None
    own_score = _support(own.plane[None], ring)[0][0] @ weights
    agree = np.abs(piece.rays @ (own.plane - whole.plane)).max() < 2 * THICKNESS * (
        whole.plane @ piece.centre
    )
    stands_apart = ring.on_floor.sum() > piece.along(LOWER).sum() / 2 and not own.from_sides
    return own if not agree and (stands_apart or own_score > support @ weights + 0.3) else whole


def _is_overhead(piece: Outline, ring: Ring, region: Outline, plane: Floats) -> bool:
    """Whether there is an opening below the piece, and not just something that hides its lower part."""
    lower = piece.along(LOWER)
    if not lower.any():
        return False
    raised = on_plane(plane, piece.rays[lower])[:, 2].min() - on_plane(plane, region.rays)[:, 2].min()
    hidden = (ring.inverse - ring.rays @ plane > 2 * NOISE + THICKNESS * ring.inverse)[lower]
    return bool(raised > 0.3 and hidden.sum() < len(hidden) / 2)
