"""Holds config/nav2.yaml to what Nav2 does with it; docs/nav2.md gives the reasons."""

from pathlib import Path

import pytest
import yaml

from glass_perception.obstacles.settings import ObstacleSettings

NAV2 = yaml.safe_load((Path(__file__).parents[1] / "config/nav2.yaml").read_text())
# What Nav2 takes for a key that is left out.
SOURCE_DEFAULTS = {"marking": True, "clearing": False, "data_type": "LaserScan", "inf_is_valid": False}


@pytest.fixture(params=["local_costmap", "global_costmap"])
def costmap(request):
    return NAV2[request.param][request.param]["ros__parameters"]


def sources(layer):
    listed = [SOURCE_DEFAULTS | layer[name] for name in layer["observation_sources"].split()]
    return {source["topic"]: source for source in listed}


def test_glass_has_a_layer_that_no_lidar_clears_and_that_is_inflated(costmap):
    layer = costmap["glass_layer"]
    assert costmap["plugins"][-2:] == ["glass_layer", "inflation_layer"]
    assert (layer["plugin"], layer["combination_method"]) == ("nav2_costmap_2d::ObstacleLayer", 1)
    assert all(topic.startswith("/glass/") for topic in sources(layer))


def test_costmap_that_tracks_unknown_space_is_cleared_by_rays_that_end_at_walls():
    layer = NAV2["global_costmap"]["global_costmap"]["ros__parameters"]["glass_layer"]
    assert [topic for topic, source in sources(layer).items() if source["clearing"]] == ["/glass/clearing"]


def test_points_mark_all_that_the_scan_clears(costmap):
    points, scan = sources(costmap["glass_layer"]).values()
    assert points["topic"] == "/glass/points"
    assert (points["data_type"], points["marking"], points["clearing"]) == ("PointCloud2", True, False)
    assert (scan["data_type"], scan["marking"], scan["clearing"]) == ("LaserScan", False, True)
    assert scan["inf_is_valid"]
    assert 0 < points["expected_update_rate"] <= 1  # a dead camera halts the controller
    assert scan["raytrace_max_range"] <= points["obstacle_max_range"] < ObstacleSettings.max_range
    assert {type(scan["raytrace_max_range"]), type(points["obstacle_max_range"])} == {float}


def test_no_height_band_drops_what_the_node_has_chosen(costmap):
    layer = costmap["glass_layer"]
    monitor = NAV2["collision_monitor"]["ros__parameters"]["glass_points"]
    bands = [
        (each["min_obstacle_height"], each["max_obstacle_height"])
        for each in (layer, *sources(layer).values())
    ]
    for bottom, top in [*bands, (monitor["min_height"], monitor["max_height"])]:
        assert bottom < -10 and top > 10
        assert type(bottom) is type(top) is float  # ROS refuses a whole number here


def test_collision_monitor_takes_the_points_and_lets_the_robot_back_away():
    monitor = NAV2["collision_monitor"]["ros__parameters"]
    assert "glass_points" in monitor["observation_sources"]
    source = monitor["glass_points"]
    assert (source["type"], source["topic"]) == ("pointcloud", "/glass/points")
    assert 0 < source["source_timeout"] <= 1
    assert [monitor[name]["action_type"] for name in monitor["polygons"]] == ["approach"]
