import json

import numpy as np
import pytest
from toys import glass_offline

from glass_perception import GlassDetector
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.cli.main import main
from glass_perception.inference.detector import is_ready
from glass_perception.networks.model_header import SHIPPED, find_model, read_header
from glass_perception.sensors.photos import read_photo
from glass_perception.training.recipe import read_recipe


def assert_finds_the_sample_door(mask):
    for pane in (np.s_[140:370, 125:235], np.s_[150:360, 270:365], np.s_[150:350, 400:480]):
        assert mask[pane].mean() > 0.95
    for solid in (np.s_[:, :80], np.s_[:, 530:], np.s_[430:]):
        assert mask[solid].mean() < 0.01


@pytest.mark.parametrize("name", ["default", "large"])
def test_each_is_what_its_recipe_trains(name):
    assert read_header(find_model(name)).network == read_recipe(name).network


def test_together_they_stay_under_20_mb():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 20e6


def test_default_finds_the_sample_door():
    assert_finds_the_sample_door(GlassDetector()(read_photo(SAMPLE_PHOTO)) >= 0.5)


def test_large_finds_the_sample_door():
    if not is_ready("large"):
        pytest.skip("needs the 1.2 GB backbone that `glass fetch --model large` downloads")
    assert_finds_the_sample_door(GlassDetector("large")(read_photo(SAMPLE_PHOTO)) >= 0.5)


def test_default_reaches_its_scores_on_real_photos(shared, capsys):
    assert main(["evaluate", "--data", str(shared / "photos/test"), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["with_glass"], scores["without_glass"]) == (79, 165)
    assert scores["iou"] >= 74
    assert scores["false_area"] < 0.5


def test_a_fetched_file_runs_on_a_machine_that_was_never_online(tmp_path):
    model, out = tmp_path / "robot.safetensors", tmp_path / "out"
    assert main(["fetch", "--out", str(model)]) == 0
    result = glass_offline(tmp_path / "empty", "detect", SAMPLE_PHOTO, "--model", model, "--out", out)
    assert result.returncode == 0, result.stderr
    assert_finds_the_sample_door(read_photo(out / "glass_door.png")[..., 0] > 0)


def test_without_its_backbone_it_stops_with_one_line(tmp_path):
    result = glass_offline(tmp_path / "empty", "detect", SAMPLE_PHOTO, "--out", tmp_path / "out")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "glass fetch --out" in line
