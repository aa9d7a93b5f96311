"""Remembered glass is cut into narrow upright slats, so that any part of a pane can come, go or move."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glass_perception.arrays import Flags, Floats, Indices, Pose
from glass_perception.obstacles.geometry import bearing, length, on_plane, reach, spans, transform
from glass_perception.obstacles.outlines import LOWER, UPPER
from glass_perception.obstacles.panes import Pane
from glass_perception.obstacles.ranging.estimate import UNRANGED
from glass_perception.obstacles.view import View

WIDTH = 0.04
WIDEST_STEP = 0.012  # from an outline's nearest point, as a share of the picture's width
UNSEEN_DROP = 1.0  # how far a pane is taken to go on below a drone's picture
GLIMPSE = 1.0  # further seconds for which a small patch with no sound range must be seen
LATTICE = 6  # so many small panes are a door or a wall with glazing bars, and no glimpses
# Seconds for which glass must have been seen before it is an obstacle.
CONFIRM_RANGED, CONFIRM_UNRANGED = 0.15, 0.35
PROOF = 1.0  # seconds of sound sightings that each metre of a range's error calls for
SLAT = np.dtype(
    [
        ("foot", float, 3),
        ("head", float, 3),
        ("half", float, 3),  # from its middle to its right edge
        ("error", float),  # metres; UNRANGED for a guess
        ("seen", float),  # seconds in all
        ("trust", float),  # those of them with a range that was not in doubt
        ("against", float),  # seconds in all for which the picture showed its place, and not it
        ("sighted_error", float),  # `error` before any drift
        ("missed", float),  # seconds since the last sighting for which it should have been seen
        ("stamp", float),  # of the last sighting
        ("pane", np.int64),
    ]
)


def is_confirmed(slats: np.ndarray) -> Flags:
    return slats["seen"] >= np.where(slats["error"] < UNRANGED, CONFIRM_RANGED, CONFIRM_UNRANGED)


def is_proven(slats: np.ndarray) -> Flags:
    """Whether the sound sightings outweigh both the frames that spoke against them and the range's error."""
    return slats["trust"] > slats["against"] + PROOF * slats["sighted_error"]


def move(slats: np.ndarray, pose: Pose) -> None:
    slats["foot"], slats["head"] = transform(pose, slats["foot"]), transform(pose, slats["head"])
    slats["half"] = slats["half"] @ pose[:3, :3].T


def in_box(points: Floats, box: Sequence[float]) -> Flags:
    """`box` is x_min, y_min, x_max, y_max."""
    x, y = points[:, 0], points[:, 1]
    return (x >= box[0]) & (y >= box[1]) & (x <= box[2]) & (y <= box[3])


@dataclass(frozen=True)
class Sighting:
    """One frame's panes and their slats, in the level frame. The arrays have a row for each pane."""

    slats: np.ndarray  # pane by pane, left to right; `pane` is the row
    is_solid: Flags  # for each slat: false under a transom
    first: Indices
    counts: Indices
    planes: Floats
    origin: Floats  # the lower left corner
    across: Floats
    up: Floats
    is_sound: Flags
    cut_below: Flags
    cut_above: Flags

    def share(self, points: Floats, axis: Floats) -> Floats:
        """For each point and pane: how far along `across` or `up` the point's ray meets the pane's plane."""
        hits = points @ axis.T / np.maximum(points @ self.planes.T, 1e-3)
        return (hits - np.einsum("ij,ij->i", self.origin, axis)) / np.maximum(length(axis) ** 2, 1e-9)


def slice_panes(panes: Sequence[Pane], view: View) -> Sighting:
    corners = np.reshape([pane.corners for pane in panes], (-1, 4, 3)) @ view.rotation.T
    origin, across, up = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
    # Only the part within range: a pane seen edge-on may reach to the horizon.
    width = np.maximum(length(across), 1e-6)
    abeam = -np.einsum("ij,ij->i", origin, across) / width
    start, end = (np.clip(abeam + sign * view.settings.max_range, 0, width) for sign in (-1, 1))
    origin, across = origin + across * (start / width)[:, None], across * ((end - start) / width)[:, None]
    counts = np.maximum(np.ceil((end - start) / WIDTH).astype(np.intp), 1)
    pane, index = spans(np.zeros_like(counts), counts - 1)

    slats = np.zeros(len(pane), SLAT)
    half = (across / counts[:, None] / 2)[pane]
    foot = origin[pane] + half * (2 * index + 1)[:, None]
    slats["foot"], slats["head"], slats["half"] = foot, foot + up[pane], half
    errors = np.array([each.estimate.error for each in panes])[pane]
    slats["error"] = slats["sighted_error"] = np.where(errors < UNRANGED, errors * reach(foot), UNRANGED)
    slats["pane"], slats["stamp"] = pane, view.readings.stamp
    upright = up[:, 2] > 0.95 * length(up)
    below, above = (
        upright & np.array([each.outline.is_cut(side) for each in panes], bool) for side in (LOWER, UPPER)
    )
    lowest = np.minimum(foot[:, 2], -(view.camera_height or UNSEEN_DROP))
    slats["foot"][:, 2] = np.where(below[pane], lowest, foot[:, 2])
    # Glass that runs out of the bottom of the picture is near, so there is no time to wait for a range.
    slats["seen"] = (below[pane] & (errors >= UNRANGED)) * (CONFIRM_UNRANGED - CONFIRM_RANGED)
    planes = np.reshape([each.estimate.plane for each in panes], (-1, 3))
    is_sound = np.array([each.estimate.is_sound for each in panes], bool)
    first = np.cumsum(counts) - counts
    is_solid = np.ones(len(slats), bool)
    is_lattice = sum(each.outline.is_small for each in panes) >= LATTICE
    for each, offset, count in zip(panes, first.tolist(), counts.tolist(), strict=True):
        rows = slice(offset, offset + count)
        if each.outline.is_small and not each.estimate.is_sound and not is_lattice:
            slats["seen"][rows] -= GLIMPSE
        if not each.outline.convex.all() and foot[offset, 2] < view.headroom:
            is_solid[rows] = _reaches_down(each, foot[rows], view)
    return Sighting(
        slats,
        is_solid,
        first,
        counts,
        planes,
        origin,
        across,
        up,
        is_sound,
        below,
        above,
    )


def _reaches_down(pane: Pane, feet: Floats, view: View) -> Flags:
    """Which slats have glass within the vehicle's height; a rectangle may take in the way under a transom."""
    outline = pane.outline
    is_low = (on_plane(pane.estimate.plane, outline.rays)[:, 2] < view.headroom) & (outline.side == LOWER)
    if not is_low.any():
        return np.zeros(len(feet), bool)
    return (
        np.abs(bearing(feet)[:, None] - outline.bearings[is_low]).min(axis=1)
        < WIDEST_STEP * view.camera.width / view.camera.fx
    )
