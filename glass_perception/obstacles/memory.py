"""The glass that the robot has seen, in the odometry frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glass_perception.arrays import Flags, Indices, Pose
from glass_perception.obstacles.comparison import (
    Matches,
    Probes,
    could_be_seen,
    has_surroundings,
    is_hidden,
    match,
)
from glass_perception.obstacles.geometry import reach, transform_back
from glass_perception.obstacles.panes import Pane
from glass_perception.obstacles.ranging.estimate import UNRANGED
from glass_perception.obstacles.slats import SLAT, Sighting, in_box, is_confirmed, move, slice_panes
from glass_perception.obstacles.view import View
from glass_perception.sensors.poses import inverse

MOST_SLATS = 5000  # 200 m of glass; the furthest is forgotten first
CLEAR_AFTER = 1.0  # seconds for which glass must have been missed
TRUSTED, TRUSTED_WITHIN = 1.0, 5.0  # seconds of sound sightings, from within so many metres
MOST_DEBT = 0.5  # seconds of `against` over `trust`, so that one good look proves glass after any flicker
EASILY_LOST = 1.5  # metres
LONGEST_STEP = 0.5  # seconds that one frame can count for
UNSTAMPED_STEP = 1 / 30  # and what it counts for if its stamp is the last one's
UNCONFIRMED_LIFE = 3.0
# What a remembered position loses in exactness, as odometry drifts: for each metre, and each second.
DRIFT, AGEING = 0.02, 0.005


class GlassMemory:
    """`slats` is replaced at each change, never written to, so that snapshots can share it."""

    def __init__(self) -> None:
        self.slats = np.zeros(0, SLAT)
        self._next_id = 1
        self._last_view: View | None = None

    def forget(self, box: Sequence[float] | None = None) -> None:
        self.slats = self.slats[:0] if box is None else self.slats[~in_box(self.slats["foot"], box)]

    def shift(self, pose: Pose) -> None:
        self.slats, self._last_view = self.slats.copy(), None
        move(self.slats, pose)

    def ahead(self, view: View) -> tuple[Indices, np.ndarray]:
        """The rows of the slats that the camera may see, and a copy of them in its level frame."""
        feet = transform_back(view.level, self.slats["foot"])
        rows = np.flatnonzero((feet[:, 0] > 0) & (reach(feet) < 1.5 * view.settings.max_range))
        slats = self.slats[rows]
        move(slats, inverse(view.level))
        return rows, slats

    def update(self, panes: Sequence[Pane], view: View, seconds: float, travel: float) -> tuple[Pane, ...]:
        """Take in a frame from `seconds` and `travel` metres after the last. Returns its panes with ids."""
        step = min(seconds, LONGEST_STEP) or UNSTAMPED_STEP
        slats = self.slats.copy()
        ranged = slats["error"] < UNRANGED
        slats["error"][ranged] = np.minimum(
            slats["error"][ranged] + DRIFT * travel + AGEING * step, UNRANGED / 2
        )
        self.slats = slats
        near, old = self.ahead(view)

        sighting, probes = slice_panes(panes, view), Probes.of(old, view)
        matches = match(old, probes, sighting, panes)
        ids = self._identify(old, sighting, matches)
        gone = _weigh_evidence(old, probes, matches, sighting, view, step)
        self._credit_continuations(old, sighting, matches, view, step)
        fresh, replaced = _fuse(old, sighting, matches, ids)
        move(fresh, view.level)

        # Once part of a guess has been disproved, so has the part that is out of view.
        # An unconfirmed slat lapses at any miss, which proves nothing of its neighbours.
        disproved = slats["pane"][near[(replaced | (gone & is_confirmed(old))) & ~ranged[near]]]
        keep = is_confirmed(slats) | (view.readings.stamp - slats["stamp"] < UNCONFIRMED_LIFE)
        if len(disproved):
            keep &= ranged | ~np.isin(slats["pane"], disproved)
        keep[near[matches.old]] = True
        keep[near[replaced | gone]] = False
        for name in ("seen", "trust", "against", "missed", "stamp", "pane"):
            slats[name][near] = old[name]
        slats = np.concatenate([slats[keep], fresh])
        if len(slats) > MOST_SLATS:
            slats = slats[np.argpartition(reach(slats["foot"] - view.level[:3, 3]), MOST_SLATS)[:MOST_SLATS]]
        self.slats = slats
        return tuple(replace(pane, id=number) for pane, number in zip(panes, ids.tolist(), strict=True))

    def _credit_continuations(
        self, old: np.ndarray, sighting: Sighting, matches: Matches, view: View, step: float
    ) -> None:
        """Two kinds of fresh slat need no second sighting at the same range.

        Glass that runs out of the bottom of the picture is too near to wait, if the last mask showed it too.
        And a known pane may go on into the part of the view that a turn has just revealed.
        """
        last, self._last_view = self._last_view, view
        if last is None:
            return
        row = sighting.slats["pane"]
        is_known = np.zeros(len(sighting.counts), bool)
        is_known[row[matches.fresh[is_confirmed(old)[matches.old]]]] = True
        is_known &= sighting.is_sound
        candidates = (sighting.cut_below | is_known)[row]
        candidates[matches.fresh] &= sighting.cut_below[row[matches.fresh]]
        if len(rows := np.flatnonzero(candidates)):
            fresh = sighting.slats[rows]
            move(fresh, inverse(last.level) @ view.level)
            probes = Probes.of(fresh, last)
            was_near = sighting.cut_below[row[rows]] & ~probes.in_air
            was_unseen = is_known[row[rows]] & ~probes.shown & ~probes.on_glass
            sighting.slats["seen"][rows] += step * (was_near | was_unseen)

    def _identify(self, old: np.ndarray, sighting: Sighting, matches: Matches) -> Indices:
        """Each pane takes the id that it shares most slats with. Of two that want one, the larger wins."""
        count = len(sighting.counts)
        ids = np.zeros(count, np.intp)
        claims, votes = np.unique(
            old["pane"][matches.old] * count + sighting.slats["pane"][matches.fresh], return_counts=True
        )
        taken = set()
        for claim in claims[np.argsort(-votes, kind="stable")].tolist():
            number, pane = divmod(claim, count)
            if not ids[pane] and number not in taken:
                ids[pane] = number
                taken.add(number)
        for pane in np.flatnonzero(ids == 0):
            ids[pane] = self._next_id
            self._next_id += 1
        return ids


def _weigh_evidence(
    old: np.ndarray, probes: Probes, matches: Matches, sighting: Sighting, view: View, step: float
) -> Flags:
    """Count this frame for or against each slat. Returns which are gone."""
    old["seen"][matches.old] += step
    soundly_seen = matches.old[sighting.is_sound[sighting.slats["pane"][matches.fresh]]]
    old["trust"][soundly_seen] += step * np.where(reach(probes.points[soundly_seen]) < TRUSTED_WITHIN, 1, 0.1)
    old["missed"][matches.old] = 0
    old["stamp"][matches.old] = view.readings.stamp
    unmatched = probes.shown.copy()
    unmatched[matches.old] = False
    if not unmatched.any():
        return unmatched
    missing = unmatched & (probes.in_air | matches.contradicted)
    unconfirmed = missing & ~is_confirmed(old)
    unmatched &= ~is_hidden(probes, view)
    missing &= unmatched
    is_untrusted = old["trust"] < TRUSTED
    # Other glass at its bearing is no reason to clear a slat, but a misplaced one is usually found there.
    in_plain_view = has_surroundings(old, probes, unmatched, view)
    old["against"][in_plain_view | (is_untrusted & could_be_seen(probes, unmatched, view))] += step
    old["against"] = np.minimum(old["against"], old["trust"] + MOST_DEBT)
    if not missing.any():
        return missing
    # A guess that the network still sees, but at other bearings, was at the wrong distance.
    misplaced = missing & (old["error"] >= UNRANGED) & np.isin(old["pane"], old["pane"][matches.old])
    # Glass that was only glimpsed, or never soundly ranged, is more likely misplaced than overlooked.
    doubted = is_untrusted & could_be_seen(probes, missing, view)
    # But the network often loses frameless glass that is near, just when a mistake leaves no time to stop.
    is_too_near = doubted & probes.in_air & (old["trust"] > 0) & (reach(probes.points) < EASILY_LOST)
    old["missed"][has_surroundings(old, probes, missing, view)] += step
    old["missed"] += step * np.select([misplaced | unconfirmed, is_too_near, doubted], [2, 0.5, 2])
    # Flickering glass gets confirmed in the end, but a single false frame soon goes.
    return old["missed"] >= CLEAR_AFTER - 1e-6


def _fuse(old: np.ndarray, sighting: Sighting, matches: Matches, ids: Indices) -> tuple[np.ndarray, Flags]:
    """The fresh slats to keep, with what they inherit, and which old ones they replace."""
    fresh = sighting.slats.copy()
    row = sighting.slats["pane"]
    fresh["pane"] = ids[row]
    better = matches.fresh_is_better
    heirs, elders = matches.fresh[better], matches.old[better]
    for name in ("seen", "trust", "against"):
        np.maximum.at(fresh[name], heirs, old[name][elders])
    # Close up, the picture cuts off what was seen from further away.
    taller = sighting.cut_above[row[heirs]] & (old["error"][elders] < UNRANGED)
    np.maximum.at(fresh["head"][:, 2], heirs[taller], old["head"][elders[taller], 2])
    old["pane"][matches.old] = fresh["pane"][matches.fresh]
    wanted = np.ones(len(fresh), bool)
    wanted[matches.fresh] = False
    wanted[heirs] = True
    wanted &= sighting.is_solid
    replaced = np.zeros(len(old), bool)
    replaced[elders[wanted[heirs]]] = True
    return fresh[wanted], replaced
