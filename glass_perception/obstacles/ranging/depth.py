"""Ranges a pane by fitting a plane to the depth around its outline.

Beside an edge there may be the frame, which is on the plane; something that stands in front; or, where there
is no frame, the background. Planes through random points are scored by how many sides they explain.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from glass_perception.arrays import Flags, Floats, Indices
from glass_perception.obstacles.geometry import bearing, length, on_plane, reach
from glass_perception.obstacles.outlines import LEFT, LOWER, RIGHT, UPPER, Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.ranging.guess import through_post
from glass_perception.obstacles.ranging.plausibility import IMPOSSIBLE, is_peephole, plausibility
from glass_perception.obstacles.view import View

# Pixels outward from the outline. A mask may cover its frame, or stop short of it.
OFFSETS = np.array([-4.0, -2, 1, 2, 3, 5, 8])
INSIDE = np.array([-16.0, -7, -2])  # what is seen through the glass: at the first of these with a reading
OUTSIDE = 14.0  # with the edge, this gives the slope of the surface beside the glass
NOISE, THICKNESS = 0.006, 0.025  # of inverse depth: a sensor's, in 1/m, and a frame's, as a share
BACKGROUND_WEIGHT = 0.2  # of a surface that goes on behind the glass
DENT_WEIGHT = 0.1
RIVAL_SHARE = 0.7  # of the best score, from which a nearer plane is preferred
SIDE_WEIGHTS = np.array([1.3, 1.1, 0.8, 0.8])  # lower, upper, left, right
_DRAWS = np.random.default_rng(0).random((3, 64))
_ALONG_EDGE, _UPRIGHT = 14, 44  # so many draws take the direction of a level edge, and so many do not lean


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


def _fit(outline: Outline, ring: Ring, view: View) -> Estimate | None:
    weights = _weights(outline, ring)
    if np.count_nonzero(weights) < 4:
        return None
    planes = _candidates(outline, ring, weights)
    support, behind = _support(planes, ring)
    prior = plausibility(planes, outline, ring.rays, ring.inverse, ring.is_base, view)
    votes = weights * SIDE_WEIGHTS[outline.side]
    scores = support @ votes * prior
    best = int(scores.argmax())
    if scores[best] <= 0:
        return None
    # Where nothing is seen through the glass, the best plane may be the background, and the frame nearer.
    if votes @ (support[best] * (ring.inner_inverse > 0)) < scores[best] / 2:
        rivals = support @ (votes * (support[best] == 0) * ~behind[best]) * prior
        best = int(rivals.argmax()) if rivals.max() > RIVAL_SHARE * scores[best] else best
    plane, fitted = planes[best], support[best]
    is_upright = view.knows_up and abs(plane[2]) < 0.2 * length(plane)
    for _ in range(2):
        inliers = (fitted > 0) & (weights > 0)
        if inliers.sum() < 3:
            return None
        plane = _refine(ring.rays[inliers], ring.inverse[inliers], plane, is_upright)
        fitted = _support(plane[None], ring)[0][0]
    return _judge(plane, fitted, weights, outline, ring, view) if prior[best] > IMPOSSIBLE else None


def _weights(outline: Outline, ring: Ring) -> Floats:
    """Each side's points add up to 1, less those with no reading."""
    weights = np.where(outline.convex | ring.on_floor, 1, DENT_WEIGHT) * ~outline.cut
    totals = np.maximum(np.bincount(outline.side, np.maximum(weights, 0.4) * ~outline.cut, 4), 3)
    return weights / totals[outline.side] * (ring.inverse > 0)


def _candidates(outline: Outline, ring: Ring, weights: Floats) -> Floats:
    cumulative = np.cumsum(weights)
    drawn: Indices = np.searchsorted(cumulative, _DRAWS * cumulative[-1])
    first, second, third = ring.rays[drawn] / ring.inverse[drawn][..., None]
    along, up = second - first, third - first
    up[:_UPRIGHT] = 0, 0, 1
    along[:_ALONG_EDGE] = outline.unit_plane[[1, 0, 2]] * (-1, 1, 0)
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
    return closeness * np.where(goes_on | ring.is_unbroken, BACKGROUND_WEIGHT, 1), (nearer < -tolerance) & (
        ring.inverse > 0
    )


def _refine(rays: Floats, inverse: Floats, start: Floats, is_upright: bool) -> Floats:
    """Least squares. What the points leave open, as those of a single edge do, stays as it was."""
    stiffness = np.array([1e-7, 1e-7, 1e3 if is_upright else 1e-6]) * len(rays)
    start = start * (1, 1, not is_upright)
    return start + np.linalg.solve(rays.T @ rays + np.diag(stiffness), (inverse - rays @ start) @ rays)


def _judge(
    plane: Floats, support: Floats, weights: Floats, outline: Outline, ring: Ring, view: View
) -> Estimate | None:
    inliers = (support > 0) & (weights > 0)
    framed = np.bincount(outline.side, weights * (support > BACKGROUND_WEIGHT), 4)
    explained = np.bincount(outline.side, weights * inliers, 4)
    lean = abs(plane[2]) / length(plane)
    # One surface around and below the outline is the pane itself, for frameless glass would have to hover.
    is_surface = explained.sum() > 0.7 * weights.sum() and lean < 0.7
    is_surface &= not outline.is_cut(LOWER) or plane @ outline.centre > 1 / (2 * view.settings.nearest_range)
    if view.knows_up and lean > 0.05 and (explained.sum() < 2.8 or not outline.convex.all()):
        return None
    if not is_surface and framed.sum() < 0.35:
        return None
    if not is_surface:
        inliers &= support > BACKGROUND_WEIGHT
        explained = framed
    covered = np.ptp(bearing(ring.rays[inliers])) / max(np.ptp(outline.bearings), 1e-6)
    # A lower edge that only hides the glass is no evidence, but no doubt either.
    hides = (ring.inverse > ring.rays @ plane) & ~inliers & (outline.side == LOWER)
    is_doubtful = bool(explained[LOWER] + weights @ hides < 0.5 or explained.sum() < 1.2)
    is_doubtful |= bool(is_peephole(plane[None], outline)[0])
    has_two_posts = min(explained[LEFT], explained[RIGHT]) > 0.3
    if (
        covered < 0.3
        or max(explained[LOWER], explained[UPPER], has_two_posts) < 0.3
        or (outline.rays @ plane <= 0).any()
    ):
        points = ring.rays[inliers] / ring.inverse[inliers, None]
        post = points[np.argsort(reach(points))[len(points) // 2]]
        return through_post(outline, post, "depth", 0.05, is_doubtful=True)
    inverse = float(plane @ outline.centre)
    slant = length(plane) * length(outline.centre) / inverse
    error = (
        (0.006 + 0.002 / inverse) * slant + 0.03 * (explained[LOWER] < 0.5) + 0.02 * (explained.sum() < 1.5)
    )
    return Estimate(plane, "depth", float(error), is_doubtful=is_doubtful)


def _own_plane(piece: Outline, ring: Ring, whole: Estimate | None, view: View) -> Estimate | None:
    """The region's plane, unless the piece's own surroundings speak against it."""
    if whole is None:
        return _fit(piece, ring, view)
    (support,), (behind,) = _support(whole.plane[None], ring)
    # A dent that shows something further away is no person, but may be the edge of another pane.
    piece = replace(piece, convex=piece.convex | behind | (support > 0))
    weights = _weights(piece, ring)
    explained = np.bincount(piece.side, weights * (support > BACKGROUND_WEIGHT), 4)
    fits = plausibility(whole.plane[None], piece, ring.rays, ring.inverse, ring.is_base, view)[0] > 0.3
    if explained[LOWER] > 0.7 and fits:
        return whole
    own = _fit(piece, ring, view)
    if own is None:
        return whole if fits and (explained.sum() > 0.3 or not behind[piece.along(LOWER)].all()) else None
    own_score = _support(own.plane[None], ring)[0][0] @ weights
    agree = np.abs(piece.rays @ (own.plane - whole.plane)).max() < 2 * THICKNESS * (
        whole.plane @ piece.centre
    )
    return own if not agree and (not fits or own_score > support @ weights + 0.3) else whole


def _is_overhead(piece: Outline, ring: Ring, region: Outline, plane: Floats) -> bool:
    """Whether there is an opening below the piece, and not just something that hides its lower part."""
    lower = piece.along(LOWER)
    if not lower.any():
        return False
    raised = on_plane(plane, piece.rays[lower])[:, 2].min() - on_plane(plane, region.rays)[:, 2].min()
    hidden = (ring.inverse - ring.rays @ plane > 2 * NOISE + THICKNESS * ring.inverse)[lower]
    return bool(raised > 0.3 and hidden.sum() < len(hidden) / 2)
