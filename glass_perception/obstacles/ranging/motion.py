"""Ranges a pane from how its edges have moved in the picture as the robot moved.

The outline is tried at many distances, and each try is compared with earlier masks. So no edge has to be
tracked, and where the motion settles nothing it still shows how near the glass cannot be.
"""

from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from glass_perception.arrays import Floats, Grey, Metres, Pose
from glass_perception.obstacles.geometry import length, on_plane, vertical_plane
from glass_perception.obstacles.outlines import LEFT, RIGHT, SIDES, Outline
from glass_perception.obstacles.ranging.estimate import UNRANGED, Estimate
from glass_perception.obstacles.ranging.guess import through_post
from glass_perception.obstacles.ranging.plausibility import is_peephole
from glass_perception.obstacles.view import View, resize_mask
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import inverse

KEPT, KEPT_SIZE = 16, 320
STRIDE, TURN = 0.12, np.radians(15)  # a mask is kept after this much travel, or turning
BASELINES = (0.15, 0.5, 1.2)
DEPTHS = np.geomspace(0.3, 16, 80)
POINTS_PER_SIDE = 4
EDGE_ERROR, DRIFT = 0.005, 0.006  # radians; and radians for each metre travelled
WORST_MISFIT = 3.0
# Lower, upper, left, right. The other edges may belong to a doorway that the pane is seen through.
SIDE_WEIGHTS = np.array([4.0, 1, 1, 1])
WIDEST_RANGED = 1.7  # the ratio of the farthest plausible distance to the nearest


@dataclass(frozen=True)
class Keyframe:
    mask: Grey
    camera: Camera
    body: Pose

    @cached_property
    def outside(self) -> Metres:
        """Each pixel's angle from the nearest edge of the glass; negative on the glass."""
        to_glass, to_air = (cv2.distanceTransform(each, cv2.DIST_L2, 3) for each in (~self.mask, self.mask))
        signed = np.minimum(to_glass, 999) - np.minimum(to_air, 999)
        return (signed - np.copysign(np.float32(0.5), signed)) / np.float32(self.camera.fx)


class Trail:
    """The last few masks, with the poses that they were seen from."""

    def __init__(self) -> None:
        self._keyframes: deque[Keyframe] = deque(maxlen=KEPT)
        self._chosen: list[tuple[Keyframe, Pose]] = []

    def advance(self, view: View) -> None:
        """Choose the masks that this view is compared with, and keep its own if it is from a new place."""
        self._chosen = []
        if view.readings.body is None or view.readings.mount is None:
            return
        is_new = True
        if self._keyframes:
            opticals = np.array([each.body for each in self._keyframes]) @ view.readings.mount
            travel = length(opticals[:, :3, 3] - view.optical[:3, 3])
            turn = np.arccos(np.minimum(opticals[:, :3, 2] @ view.optical[:3, 2], 1))
            is_new = travel[-1] > STRIDE or turn[-1] > TURN
            if len(usable := np.flatnonzero((travel > STRIDE / 3) & (turn < 3 * TURN))):
                unfit = np.abs(np.log(travel[usable, None] / BASELINES)) + turn[usable, None]
                chosen = set(usable[unfit.argmin(axis=0)].tolist())
                self._chosen = [(self._keyframes[i], inverse(opticals[i]) @ view.level) for i in chosen]
        if is_new:
            camera = view.camera.within(KEPT_SIZE)
            self._keyframes.append(Keyframe(resize_mask(view.mask, camera), camera, view.readings.body))

    def range_by_motion(self, outline: Outline, view: View) -> Estimate | None:
        if not self._chosen or outline.cut.all():
            return None
        edges = [np.flatnonzero(outline.along(side)) for side in SIDES]
        sides = [side for side in SIDES if len(edges[side])]
        shares = (np.arange(POINTS_PER_SIDE) + 0.5) / POINTS_PER_SIDE
        chosen = np.concatenate([edges[side][(shares * len(edges[side])).astype(np.intp)] for side in sides])
        points = on_plane(outline.unit_plane, outline.rays[chosen])
        misfits = sum(_misfits(points, outline.outward[chosen], *each) for each in self._chosen)
        by_side = np.reshape(misfits, (len(DEPTHS), len(sides), -1)).sum(axis=2) / POINTS_PER_SIDE
        by_side += (
            WORST_MISFIT
            * is_peephole(outline.unit_plane / DEPTHS[:, None], outline)[:, None]
            * (not outline.cut.any())
        )
        if outline.direction is not None:
            nearest, farthest = _plausible(by_side @ SIDE_WEIGHTS[sides] / SIDE_WEIGHTS[sides].max())
            return _estimate(outline.unit_plane, nearest, farthest)
        # With no level edge to give the direction, each upright edge has a distance of its own.
        uprights = [index for index, side in enumerate(sides) if side in (LEFT, RIGHT)]
        if not uprights:
            return None
        ends = points.reshape(len(sides), -1, 3)[uprights].mean(axis=1)
        posts = [_estimate(outline.unit_plane, *_plausible(by_side[:, index])) for index in uprights]
        ends *= np.array([post.depth(outline) for post in posts])[:, None]
        nearer = int(length(ends).argmin())
        if len(posts) == 2 and all(post.is_ranged for post in posts):
            plane = vertical_plane(ends, np.ones(2))
            if (outline.rays @ plane > 0).all():
                return Estimate(plane, "motion", 0.02 + max(post.error for post in posts), is_doubtful=True)
        found = through_post(outline, ends[nearer], "motion", posts[nearer].error, is_doubtful=True)
        return found if found is None or found.is_ranged else replace(found, error=UNRANGED)


def _misfits(points: Floats, outward: Floats, keyframe: Keyframe, to_optical: Pose) -> Floats:
    """For each depth and point: how far it falls from a like edge. Out of the keyframe's view is neither."""
    camera = keyframe.camera
    pixels, shown = camera.project(
        DEPTHS[:, None, None] * (points @ to_optical[:3, :3].T) + to_optical[:3, 3]
    )
    cells = (pixels * shown[..., None] + 0.5).astype(np.intp) @ (1, camera.width)
    step = np.rint(2 * outward).astype(np.intp) @ (1, camera.width)
    here, further = keyframe.outside.take(cells), keyframe.outside.take(cells + step, mode="clip")
    # Gravity holds the tilt, but the heading drifts, which moves upright edges.
    errors = EDGE_ERROR + DRIFT * float(length(to_optical[:3, 3])) * np.abs(outward[:, 0])
    # The next pane's edge, across a thin frame, faces the other way.
    misfits = np.minimum((here / errors) ** 2 / 2 + 1.5 * (further < here), WORST_MISFIT) * shown
    by_chance = misfits.sum(axis=0) / np.maximum(shown.sum(axis=0), 1)
    return np.where(shown, misfits, by_chance / 2)


def _plausible(misfits: Floats) -> tuple[float, float]:
    """The nearest and farthest depths that fit about as well as the best."""
    # The worse the best fit is, the less it rules out.
    fitting = np.flatnonzero(misfits < 1.3 * misfits.min() + 0.8)
    return float(DEPTHS[fitting[0]]), float(DEPTHS[fitting[-1]])


def _estimate(plane: Floats, nearest: float, farthest: float) -> Estimate:
    if farthest > WIDEST_RANGED * nearest or nearest == DEPTHS[0]:
        return Estimate(plane / nearest, "motion", UNRANGED)
    # A little short of the middle, to err near.
    depth = nearest**0.7 * farthest**0.3
    return Estimate(plane / depth, "motion", 0.03 + np.log(farthest / nearest) / 3)
