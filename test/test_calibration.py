"""Calibrations as drivers send them and as people save them give the right camera, or a reason."""

from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest
from sensor_messages import CAMERA, camera_info, roi

from glass_perception import GlassError
from glass_perception.sensors.calibration import camera_from_info, is_rectified, read_camera_info

LENS = replace(CAMERA, distortion=(-0.2, 0.05, 1e-05, 0.0, 0.0))
RECTIFIED = replace(CAMERA, fx=100.0, fy=100.0, cx=80.0)
FILE = """image_width: 160
image_height: 120
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [120.  ,   0.  ,  81.  ,
           0.  , 121.  ,  58.5 ,
           0.  ,   0.  ,   1.  ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 1e-05, 0, 0]
projection_matrix:
  rows: 3
  cols: 4
  data: [100, 0, 80, 0, 0, 100, 58.5, 0, 0, 0, 1, 0]
"""
ECHOED = (
    "header:\n  frame_id: camera\nheight: 120\nwidth: 160\ndistortion_model: plumb_bob\n"
    "d:\n- -0.2\n- 0.05\n- 1.0e-05\n- 0.0\n- 0.0\nk: [120, 0, 81, 0, 121, 58.5, 0, 0, 1]\n"
    "binning_x: 0\nroi:\n  x_offset: 0\n  do_rectify: false\n---\n"
)


def test_k_and_d_describe_the_raw_image_and_p_the_rectified_one():
    info = camera_info(LENS, p=camera_info(RECTIFIED).p)
    assert camera_from_info(info, 160, 120, rectified=False) == LENS
    assert camera_from_info(info, 160, 120, rectified=True) == RECTIFIED


@pytest.mark.parametrize("filler", [0, np.nan, np.inf, 1])
def test_each_matrix_stands_in_for_the_other(filler):
    k, p = np.full(9, filler), np.full(12, filler)
    assert camera_from_info(camera_info(LENS, k=k), 160, 120, False) == LENS
    assert camera_from_info(camera_info(LENS, p=p), 160, 120, True) == CAMERA
    with pytest.raises(GlassError, match="not calibrated"):
        camera_from_info(camera_info(k=k, p=p), 160, 120, False)


def test_distortion_models():
    def camera(model, coefficients):
        return camera_from_info(camera_info(distortion_model=model, d=coefficients), 160, 120, False)

    assert camera("", LENS.distortion) == LENS
    assert camera("unheard_of", [0] * 5) == CAMERA
    assert camera("rational_polynomial", [0.1] * 8 + [0] * 6).distortion == (0.1,) * 8
    assert camera("equidistant", [0] * 4).fisheye  # which is not a pinhole, even with no coefficients
    with pytest.raises(GlassError, match="'double_sphere' is not supported"):
        camera("double_sphere", [0.1, 0.5])
    with pytest.raises(GlassError, match="NaN"):
        camera("plumb_bob", [np.nan] * 5)


def test_a_cropped_and_binned_image_shows_a_point_where_the_sensor_does():
    point = np.array([0.2, -0.1, 2.0])
    info = camera_info(LENS, roi=roi(40, 20, 80, 80), binning_x=2, binning_y=4)
    on_sensor = LENS.project(point)[0]
    expected = (on_sensor - (40, 20) + 0.5) / (2, 4) - 0.5
    assert np.allclose(camera_from_info(info, 40, 20, False).project(point)[0], expected)


def test_a_calibration_for_another_size_is_scaled_only_if_the_shape_agrees():
    assert astuple(camera_from_info(camera_info(), 320, 240, False))[:6] == (320, 240, 240, 242, 162.5, 117.5)
    assert camera_from_info(camera_info(width=0, height=0), 160, 120, False) == CAMERA
    with pytest.raises(GlassError, match=r"for 160x120 images.*160x90"):
        camera_from_info(camera_info(), 160, 90, False)


def test_rectified_topics_are_known_by_name():
    assert all(
        map(is_rectified, ["/image_rect", "/zed/rgb/color/rect/image", "/image_rect_color/compressed"])
    )
    assert not any(map(is_rectified, ["/image_raw", "/direct/image", "/corrected_colour"]))


@pytest.mark.parametrize(
    "content",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.replace("distortion_model: plumb_bob\n", "# no model\n").encode(),
        ECHOED.encode(),
        ECHOED.replace("\nk:", "\nK:").replace("\nd:", "\nD:").encode(),
    ],
)
def test_calibration_files_as_people_save_them(tmp_path, content):
    (tmp_path / "a.yaml").write_bytes(content)
    assert camera_from_info(read_camera_info(tmp_path / "a.yaml"), 160, 120, False) == LENS


def test_opencv_s_own_file_is_read(tmp_path):
    file = cv2.FileStorage(str(tmp_path / "a.yml"), cv2.FILE_STORAGE_WRITE)
    file.write("camera_matrix", camera_info().k.reshape(3, 3))
    file.write("distortion_coefficients", np.array([LENS.distortion]))
    file.release()
    assert camera_from_info(read_camera_info(tmp_path / "a.yml"), 160, 120, False) == LENS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no camera_matrix"),
        ("120 0 81\n0 121 58\n0 0 1\n", "no camera_matrix"),
        (FILE.replace("121.", "abc"), "abc"),
        (FILE.replace("  rows", "\trows"), "line 5"),
        (FILE.replace("58.5", "58,5"), "camera_matrix has 10 numbers"),
        ("k: 5", "in a list"),
        ("\0\1\2", "not a ROS camera calibration"),
        ("#" * 70000, "larger than"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_in_one_line(tmp_path, content, cause):
    (tmp_path / "a.yaml").write_text(content)
    with pytest.raises(GlassError, match=f"a.yaml.*{cause}") as caught:
        read_camera_info(tmp_path / "a.yaml")
    assert "\n" not in str(caught.value)
