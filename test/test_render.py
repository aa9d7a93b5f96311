"""`glass render`: rendered views, close crops, and the counts of panes and doorways."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("numba")
pytest.importorskip("mitsuba")

from glass_perception.cli import render
from glass_perception.cli.main import main
from glass_perception.evaluation.sightings import Sighting, judge, summarise
from glass_perception.sensors.masks import GLASS, UNSURE
from glass_perception.sensors.photos import write_png
from glass_perception.sensors.poses import mount_pose
from glass_perception.simulation import lit_scene, looks, render_set
from glass_perception.simulation.building import Box, Building, Doorway, Look, between, corners, distance_to
from glass_perception.simulation.layout import random_building
from glass_perception.simulation.openings import are_framed, doorway_boxes, glazing, sightings
from glass_perception.simulation.sensors import colour_camera
from glass_perception.simulation.shading import even_light
from glass_perception.simulation.shots import Shot, random_shots
from glass_perception.simulation.stills import take
from glass_perception.simulation.walls import Door, Wall
from glass_perception.training.labels import labelled_photos, read_pair

PLAIN = Look((0.5, 0.5, 0.5))


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Tracing a building's light takes seconds, and has a test of its own."""
    monkeypatch.setattr(lit_scene, "trace_light", lambda solids: even_light(len(solids)))
    monkeypatch.setattr(render_set, "SHOTS", 4)


def room(style):
    """Between two plain walls, a glass wall at x = 2 with an open doorway at y = 0."""
    solids = [Box((x, x + 0.1), (-30, 30), (-30, 30), PLAIN) for x in (-1, 5)]
    building = Building((5, 9), np.zeros(3), np.ones(2), solids, doorways=[Doorway(0, 2, (-0.5, 0.5), 1)])
    wall = Wall(building, np.random.default_rng(0), 0, 2, 3)
    wall.tint = looks.TINTS[3]
    wall.build(style, (-5, 5), [Door((-0.5, 0.5), True)])
    return building


def still(building, x, y, opened=None):
    shot = Shot(colour_camera(160), mount_pose(x, y, 1.2, 0, 0, 0), 1, 1, None)
    return take(building, shot, np.random.default_rng(0), opened)


def test_glass_is_unsure_until_its_edge_or_a_reflection_shows():
    building = room("frameless")
    assert (still(building, 1.6, 2).mask == UNSURE).all()
    at_its_edge = still(building, 1.6, 0.5)
    assert 0.4 < at_its_edge.truth.mask.mean() < 0.6
    assert np.array_equal(at_its_edge.mask, at_its_edge.truth.mask * GLASS)
    building.solids.append(Box((0, 0.1), (1.8, 2.2), (1, 1.4), looks.LAMP))
    assert (still(building, 1.6, 2).mask == GLASS).mean() > 0.95


@pytest.mark.parametrize("style", ["framed", "frameless"])
def test_a_pair_differs_in_the_glass_and_its_fittings(style):
    building = room(style)
    glazed, opened = still(building, 0.5, 2), still(building, 0.5, 2, opened=0)
    assert glazed.truth.mask.mean() > 0.7
    assert not opened.mask.any()
    assert not np.array_equal(glazed.rgb, opened.rgb)
    gone = glazing(building, 0)[1]
    left = [box for box, goes in zip(building.solids, gone, strict=True) if not goes]
    assert gone.any()
    assert all(box.look != looks.STEEL for box in left)
    assert (~glazed.truth.mask & (glazed.truth.depth < 2)).any() == (style == "framed")
    assert (opened.truth.depth < 2).any() == (style == "framed")


@pytest.mark.parametrize("style", ["framed", "frameless"])
def test_panes_and_doorways_are_counted_by_style_and_distance(style):
    building = room(style)
    assert set(are_framed(corners(building.panes), building)) == {style == "framed"}
    assert are_framed(doorway_boxes(building), building).tolist() == [style == "framed"]
    for x, what in ((1.5, "close"), (0.5, "near")):
        truth = still(building, x, 0.5).truth
        seen = judge(truth.mask, sightings(building, truth))
        assert set(seen) == {Sighting(what, style, 1), Sighting("doorway", style, 0)}
    building.solids[0] = replace(building.solids[0], x=(-3, -2.9))
    truth = still(building, -1.5, 0).truth
    assert judge(truth.mask, sightings(building, truth)) == [Sighting("doorway", style, 0)]


def test_a_thing_is_called_glass_from_half_of_its_pixels():
    summary = summarise([Sighting("close", "frameless", 0.4), Sighting("near", "framed", 0.5)])
    assert summary["panes_within_3m"]["all"] == {"count": 2, "called_glass": 0.5, "area_marked": 0.45}
    assert summary["panes_within_1m"]["frameless"]["called_glass"] == 0
    assert summary["open_doorways"]["all"] == {"count": 0, "called_glass": None, "area_marked": None}


@pytest.mark.parametrize("seed", range(4))
def test_cameras_stand_free_indoors_both_low_and_high(seed):
    building = random_building(seed)
    places = np.array([shot.pose[:3, 3] for shot in random_shots(building, seed, 30)])
    assert ((places[:, :2] > 0) & (places[:, :2] < building.size)).all()
    assert places[:, 2].min() < 0.5 < 1.2 < places[:, 2].max()
    boxes = corners(building.solids + building.panes)
    assert all(distance_to(between(boxes, (place[2], place[2])), place) > 0.2 for place in places)


def test_a_stopped_run_is_completed_to_the_same_training_folder(tmp_path):
    command = ["render", "--out", str(tmp_path), "--buildings", "2"]
    assert main(command) == 0
    pairs = labelled_photos(tmp_path)
    assert any(GLASS in read_pair(*pair)[1] for pair in pairs)
    assert any(photo.stem.endswith("_open") for photo, _ in pairs)
    whole, kept = {path: path.read_bytes() for pair in pairs for path in pair}, pairs[0][0].stat()
    pairs[1][0].unlink()
    pairs[-1][1].unlink()
    assert main(command) == 0
    assert {path: path.read_bytes() for path in whole} == whole
    assert pairs[0][0].stat().st_mtime_ns == kept.st_mtime_ns


@pytest.mark.parametrize("options", ["--seed 10000", "--seed 8999", "--val --seed 9999", "--val --seed 0"])
def test_seeds_of_another_purpose_are_refused(options, tmp_path, capsys):
    assert main(["render", "--out", str(tmp_path / "out"), "--buildings", "2", *options.split()]) == 1
    assert "from 10000 are kept for testing" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_val_is_scored_and_never_joined_by_training_pictures(tmp_path, capsys, monkeypatch):
    command = ["render", "--out", str(tmp_path), "--buildings", "2"]
    for answer in (0, 1):
        monkeypatch.setattr(render, "open_detector", lambda _, p=answer: lambda rgb: rgb[..., 0] * 0 + p)
        assert main([*command, "--val", "--score", "--json"]) == 0
        summary = json.loads(capsys.readouterr().out)
        assert summary["panes_within_3m"]["all"]["called_glass"] == answer
        assert summary["open_doorways"]["all"]["called_glass"] == answer
    assert main(command) == 1
    assert "is not a train render" in capsys.readouterr().err


def test_close_crops_are_mostly_glass_or_have_none(toy_data, tmp_path):
    command = ["render", "--crops-of", str(toy_data / "val"), "--out"]
    runs = []
    for _ in range(2):
        assert main([*command, str(tmp_path)]) == 0
        runs.append([(read_pair(*pair)[1] == GLASS).mean() for pair in labelled_photos(tmp_path)])
    assert runs[0] == runs[1]
    assert runs[0].count(0) == 2
    assert len(runs[0]) > 12
    assert all(share >= 0.3 for share in runs[0] if share)
    assert main([*command, str(toy_data / "val")]) == 1


def test_crops_of_a_mask_that_was_corrected_since_do_not_stay(toy_data, tmp_path):
    data, out = shutil.copytree(toy_data / "val", tmp_path / "val"), tmp_path / "out"
    for expected in (3, 1):
        assert main(["render", "--crops-of", str(data), "--out", str(out)]) == 0
        assert len(list(out.glob("*/101_*"))) == 2 * expected
        write_png(data / "mask" / "101.png", np.zeros((96, 128), np.uint8))


def test_a_set_with_other_folder_names_is_not_shadowed(toy_data, tmp_path, capsys):
    for ours, theirs in (("image", "Images"), ("mask", "GT")):
        (tmp_path / theirs).symlink_to(toy_data / "val" / ours)
    for source in (["--crops-of", str(tmp_path)], ["--buildings", "1"]):
        assert main(["render", "--out", str(tmp_path), *source]) == 1
        assert "holds other labelled pictures" in capsys.readouterr().err
