"""The closed loop, and `glass simulate`."""

import json
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("numba")

from glass_perception.cli.main import main
from glass_perception.simulation.layout import random_building
from glass_perception.simulation.run import VEHICLES, Run, Trial

SENSOR_SETS = [(name, sensors) for name, vehicle in VEHICLES.items() for sensors in vehicle.sensor_sets]
TEMPTING_SEED = 2  # without the node, both vehicles hit glass here


def simulate(capsys, *arguments):
    assert main(["simulate", "--json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_a_vehicle_with_the_glass_on_its_map_passes_every_doorway(vehicle):
    for seed in range(10):
        building = random_building(seed)
        building.solids += [replace(pane, is_furniture=True) for pane in building.panes]
        outcome = Run(Trial(seed, vehicle, masks="none"), building=building).finish()
        assert (outcome.end, outcome.passed) == ("arrived", outcome.doorways)


@pytest.mark.parametrize(("vehicle", "sensors"), SENSOR_SETS)
def test_true_masks_prevent_a_crash(vehicle, sensors):
    trial = Trial(TEMPTING_SEED, vehicle, sensors)
    assert Run(replace(trial, masks="none")).finish().end == "hit glass"
    assert not Run(trial).finish().has_crashed


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_calling_everything_glass_passes_no_doorway(vehicle):
    trial = Trial(TEMPTING_SEED, vehicle, "camera", width=80)
    outcome = Run(trial, detector=lambda rgb: np.ones(rgb.shape[:2], np.float32)).finish()
    assert outcome.passed == 0


def test_without_the_node_most_runs_crash(capsys):
    summary = simulate(capsys, "--masks", "none", "--runs", 10, "--sensors", "camera")
    assert summary["runs"] == 20 and summary["collisions"] > 10 and summary["doorways_passed"] < 0.7
    assert summary["collisions"] == sum(each["collisions"] for each in summary["vehicles"].values())


def test_a_run_depends_on_its_seed_alone_and_resumes(capsys, tmp_path):
    options = ("--vehicle", "drone", "--sensors", "depth", "--width", 160)
    simulate(capsys, *options, "--runs", 2, "--seed", 4, "--jobs", 2, "--out", tmp_path)
    drawn = (tmp_path / "true_drone_depth_5.png").stat().st_mtime_ns
    kept = simulate(capsys, *options, "--runs", 1, "--seed", 5, "--out", tmp_path)
    alone = simulate(capsys, *options, "--runs", 1, "--seed", 5)
    assert (tmp_path / "true_drone_depth_5.png").stat().st_mtime_ns == drawn
    assert kept["range_error"] == alone["range_error"] and alone["range_error"]["samples"] > 0
    other = simulate(capsys, *options, "--width", 120, "--runs", 1, "--seed", 5, "--out", tmp_path)
    assert other["range_error"] != kept["range_error"]


@pytest.mark.parametrize(
    "arguments", [["--runs", "0"], ["--seed", "-1"], ["--vehicle", "drone", "--sensors", "lidar"]]
)
def test_bad_options_get_one_line(capsys, arguments):
    assert main(["simulate", *arguments]) != 0
    [line] = capsys.readouterr().err.splitlines()
    assert arguments[-1] in line
