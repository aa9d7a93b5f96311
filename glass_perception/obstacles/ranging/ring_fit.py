"""Fits a plane to the depth around an outline.

Beside an edge there may be the frame, which is on the plane; something that stands in front; or, where there
is no frame, the background. Planes through random points are scored by how many sides they explain.
"""

import numpy as np

from glass_perception.arrays import Floats, Indices
from glass_perception.obstacles.geometry import bearing, length, reach
from glass_perception.obstacles.outlines import LEFT, LOWER, RIGHT, UPPER, Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.ranging.guess import through_post
from glass_perception.obstacles.ranging.plausibility import IMPOSSIBLE, is_peephole, plausibility
from glass_perception.obstacles.ranging.ring import BACKGROUND_WEIGHT, Ring, point_weights, support_for
from glass_perception.obstacles.view import View

RIVAL_SHARE = 0.6  # of the best score, from which a nearer plane is preferred
FARTHEST_SURFACE = 3.0  # metres
SIDE_WEIGHTS = np.array([1.3, 1.1, 0.8, 0.8])  # lower, upper, left, right
_DRAWS = np.random.default_rng(0).random((3, 64))
_ALONG_EDGE, _UPRIGHT = 14, 44  # so many draws take the direction of a level edge, and so many do not lean


def fit_plane(outline: Outline, ring: Ring, view: View) -> Estimate | None:
    weights = point_weights(outline, ring)
    if np.count_nonzero(weights) < 4:
        return None
    planes = _candidates(outline, ring, weights)
    support, behind = support_for(planes, ring)
    prior = plausibility(planes, outline, ring.rays, ring.inverse, ring.is_base, view)
    votes = weights * SIDE_WEIGHTS[outline.side]
    if not view.knows_up:
        # A leaning plane can join a rail to the background beside the opposite edge, so far points say less.
        votes = votes * np.minimum(ring.inverse / np.quantile(ring.inverse[weights > 0], 0.7), 1)
    scores = support @ votes * prior
    best = int(scores.argmax())
    if scores[best] <= 0:
        return None
    # The best plane may be the background, if nothing is seen through the glass or two posts stand nearer.
    in_front = support * (votes * (support[best] == 0) * ~behind[best])
    rivals = in_front.sum(axis=1) * prior
    rival = int(rivals.argmax())
    if rivals[rival] > RIVAL_SHARE * scores[best]:
        posts = np.bincount(outline.side, in_front[rival], 4)[[LEFT, RIGHT]]
        if posts.min() > 0.5 or votes @ (support[best] * (ring.inner_inverse > 0)) < scores[best] / 2:
            best = rival
    plane, fitted = planes[best], support[best]
    is_upright = view.knows_up and abs(plane[2]) < 0.2 * length(plane)
    for _ in range(2):
        inliers = (fitted > 0) & (weights > 0)
        if inliers.sum() < 3:
            return None
        is_upright = is_upright or (not view.knows_up and _is_one_edge(ring.rays[inliers]))
        plane = _refine(ring.rays[inliers], ring.inverse[inliers], plane, is_upright)
        fitted = support_for(plane[None], ring)[0][0]
    return _judge(plane, fitted, weights, outline, ring, view) if prior[best] > IMPOSSIBLE else None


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


def _is_one_edge(rays: Floats) -> bool:
    """Whether the rays lie along a line, about which noise would turn their plane."""
    narrow, wide = np.linalg.eigvalsh(np.cov(rays[:, 1:].T))
    return bool(narrow < 0.002 * wide)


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
    # Without a mount nothing shows that it would hover, and a far surface is more likely the background.
    is_surface &= view.knows_up or plane @ outline.centre > 1 / FARTHEST_SURFACE
    if view.knows_up and lean > 0.05 and (framed.sum() < 2.8 or outline.is_small or not outline.convex.all()):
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
    is_doubtful |= bool(is_peephole(plane[None], outline)[0] and not outline.cut.any())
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
