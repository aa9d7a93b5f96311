"""Holds remembered slats against one frame: which are seen again, and which are gone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glass_perception.arrays import Flags, Floats, Indices
from glass_perception.obstacles.geometry import bearing, length, reach, spans
from glass_perception.obstacles.panes import Pane
from glass_perception.obstacles.ranging.estimate import UNRANGED
from glass_perception.obstacles.slats import Sighting
from glass_perception.obstacles.view import View

SLACK = 0.08  # metres by which two sightings of a pane may differ, however exact they claim to be
OVERHANG = 0.15  # of a pane's height, by which its top and foot may be off
HIGHER_PANE = 0.8  # metres by which a slat may begin above the pane that it is part of
HIDDEN_BY = 0.3  # metres by which something must be nearer than a slat to hide it
NEAREST_CLEARING = 0.8
FARTHEST_CLEARING = 4.5  # with no range sensor, since a wall may be in between
WIDEST_CLEARING = 0.75  # as a share of the picture's width
GRAZING = 0.25  # the cosine of the angle from which the network may miss a pane
COLUMNS = 64
# Radians from the line of sight, and from a slat's ends. The last point finds glass at the picture's edge.
_ELEVATIONS, _MARGINS = (
    np.array([0, -0.15, 0.15, -0.35, 0.3, 0]),
    np.array([0.04, 0.04, 0.04, 0.04, 0.04, 0.008]),
)


@dataclass(frozen=True)
class Probes:
    """A few points up each slat, where the vehicle would meet it, and what the picture shows there."""

    points: Floats  # one of each slat's; on glass, if any is
    pixels: Floats
    shown: Flags
    on_glass: Flags  # at any point
    in_air: Flags  # at half of those shown, or more

    @classmethod
    def of(cls, slats: np.ndarray, view: View) -> "Probes":
        foot, rise = slats["foot"], slats["head"] - slats["foot"]
        distance, height = reach(foot)[:, None], np.maximum(rise[:, 2:], 1e-3)
        heights = np.minimum(distance * (view.gaze + _ELEVATIONS), max(view.headroom, 0.3))
        margin = np.minimum(distance * _MARGINS / height, 0.45)
        shares = np.minimum(np.maximum((heights - foot[:, 2:]) / height, margin), 1 - margin)
        points = foot[:, None] + shares[..., None] * rise[:, None]
        pixels, shown = view.project(points)
        on_glass = (view.look_up(view.mask, pixels * shown[..., None]) > 0) & shown
        chosen = np.arange(len(slats)), on_glass.argmax(axis=1)
        hits = on_glass.sum(axis=1)
        return cls(points[chosen], pixels[chosen], shown[:, 0], hits > 0, 2 * hits <= shown.sum(axis=1))


@dataclass(frozen=True)
class Matches:
    """Pairs of a remembered slat and a fresh one that are the same glass."""

    old: Indices
    fresh: Indices
    fresh_is_better: Flags
    contradicted: Flags  # for each remembered slat: the glass at its bearing is clearly further away


def match(slats: np.ndarray, probes: Probes, sighting: Sighting, panes: Sequence[Pane]) -> Matches:
    """`slats` are in the level frame."""
    ratios = probes.points @ sighting.planes.T  # the slat's distance over the pane's, along the slat's ray
    edges = [sighting.share(probes.points + sign * 0.8 * slats["half"], sighting.across) for sign in (-1, 1)]
    left, right = np.minimum(*edges), np.maximum(*edges)
    is_level_with = np.abs(sighting.share(probes.points, sighting.up) - 0.5) < 0.5 + OVERHANG
    old, pane = np.nonzero((right > 0) & (left < 1) & is_level_with & (ratios > 0) & probes.on_glass[:, None])
    counts, ratio = sighting.counts[pane], ratios[old, pane]
    first, last = (
        np.minimum(np.maximum(each[old, pane] * counts, 0), counts - 1).astype(np.intp)
        for each in (left, right)
    )

    estimates = [(each.estimate.error, each.estimate.at_least, each.estimate.is_doubtful) for each in panes]
    error, at_least, is_doubtful = np.reshape(estimates, (-1, 3))[pane].T
    distance, old_error = reach(probes.points)[old], slats["error"][old]
    is_guess, was_guess = error >= UNRANGED, old_error >= UNRANGED
    least_slack = SLACK * length(sighting.planes)[pane]
    slack = least_slack + 2 * np.where(is_guess, 0, error)
    too_near = ratio < np.where(is_guess, at_least, 1 / (1 + slack))
    is_beyond = ratio > 1.1 + least_slack
    # Old glass further off accounts for a sighting only if it reaches as low in the picture.
    fills = sighting.share(slats["foot"], sighting.up)[old, pane] < OVERHANG / (1 + sighting.cut_below[pane])
    agrees = np.maximum(ratio, 1 / ratio) < 1 + slack + 2 * old_error / distance
    agrees &= fills | ~is_beyond | was_guess
    is_unsure = is_guess | (is_doubtful > 0)
    explains = np.where(is_beyond, is_unsure & fills & (slats["trust"][old] > 0), is_guess & ~too_near)
    same = explains | (agrees & ~(is_guess & is_beyond))
    # What was seen overhead says nothing of the door below it.
    same &= slats["foot"][old, 2] < sighting.origin[pane, 2] + HIGHER_PANE
    is_better = np.where(is_guess, was_guess & too_near, agrees & (error * distance / ratio <= old_error))

    contradicted = np.zeros(len(slats), bool)
    contradicted[old[too_near & (sighting.is_sound & ~sighting.cut_below)[pane]]] = True
    pair, index = spans(first[same], last[same])
    fresh = sighting.first[pane[same]][pair] + index
    return Matches(old[same][pair], fresh, is_better[same][pair], contradicted)


def is_hidden(probes: Probes, view: View) -> Flags:
    """Whether something solid may stand between the camera and each slat."""
    if view.depth is not None:
        depths = probes.points @ view.rotation[:, 2]
        return view.inverse_depths(probes.pixels * probes.shown[:, None]) * (depths - HIDDEN_BY) > 1
    if view.returns is None:
        return reach(probes.points) > FARTHEST_CLEARING
    nearest = np.full(361, np.inf)
    np.minimum.at(
        nearest, np.rint(np.degrees(bearing(view.returns))).astype(np.intp) + 180, reach(view.returns)
    )
    degrees = np.rint(np.degrees(bearing(probes.points))).astype(np.intp) + 180
    return nearest[degrees] < reach(probes.points) - HIDDEN_BY


def could_be_seen(probes: Probes, missing: Flags, view: View) -> Flags:
    """Whether the missing glass would leave enough of the picture for the network to tell it by."""
    near = missing & (reach(probes.points) < 2 * NEAREST_CLEARING)
    if near.any() and np.ptp(probes.pixels[near, 0]) > WIDEST_CLEARING * view.camera.width:
        return missing & ~near
    return missing & (reach(probes.points) > NEAREST_CLEARING / 2)


def has_surroundings(slats: np.ndarray, probes: Probes, missing: Flags, view: View) -> Flags:
    """Whether the picture shows enough around each missing slat for the network to have seen it.

    That takes both ends of the missing stretch, or else its foot and its head.
    """
    distance, half = reach(probes.points), slats["half"]
    head_on = np.abs(probes.points[:, 0] * half[:, 1] - probes.points[:, 1] * half[:, 0]) / np.maximum(
        distance * reach(half), 1e-9
    )
    scale = COLUMNS / view.camera.width
    columns = (probes.pixels[missing, 0] * scale).astype(np.intp)
    spread = (reach(half)[missing] / np.maximum(distance[missing], 0.05) * view.camera.fx * scale).astype(
        np.intp
    ) + 1
    filled = np.zeros(COLUMNS, bool)
    filled[spans(np.maximum(columns - spread, 0), np.minimum(columns + spread, COLUMNS - 1))[1]] = True
    stretch = np.cumsum(~filled)
    is_whole = np.bincount(stretch, filled) < WIDEST_CLEARING * COLUMNS
    is_whole[stretch[[0, -1]][filled[[0, -1]]]] = False
    ends_shown = np.zeros(len(slats), bool)
    ends_shown[missing] = is_whole[stretch[columns]]
    height_shown = view.project(slats["foot"])[1] & view.project(slats["head"])[1]
    return missing & (ends_shown | height_shown) & (distance > NEAREST_CLEARING) & (head_on > GRAZING)
