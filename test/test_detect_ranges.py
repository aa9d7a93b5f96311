"""`glass detect` gives a known pane its true place, from photos and from bags."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import sensor_messages as messages
from PIL import Image
from recordings import write_video
from sensor_messages import OPTICAL, OPTICAL_TURN, camera_info, image, tf, write_messages

from glass_perception.cli import detectors
from glass_perception.cli.main import main
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import link_pose, mount_pose

CAMERA = Camera(320, 240, 200.0, 200.0, 161.0, 118.0)
CALIBRATION = "image_width: 320\nimage_height: 240\ncamera_matrix:\n  data: [200,0,161, 0,200,118, 0,0,1]\n"
MOUNT = mount_pose(0, 0, 0.5, 0, 0, 0)
WALL, LEFT, RIGHT, TOP = 3.0, 0.9, -0.3, 1.8  # a glass door in a wall across the x axis
PHOTO = "door.png --camera camera.yaml --mask mask.png --out out"
FRAMES = 8


def look(pose, camera=CAMERA):
    """The picture, in which glass is blue; the mask; and the depth, which passes through the glass."""
    pixels = np.stack(np.meshgrid(np.arange(float(camera.width)), np.arange(float(camera.height))), -1)
    rays = camera.rays(pixels) @ pose[:3, :3].T
    to_wall = (WALL - pose[0, 3]) / rays[..., 0]
    _, y, z = np.moveaxis(pose[:3, 3] + rays * to_wall[..., None], -1, 0)
    glass = (y > RIGHT) & (y < LEFT) & (z > 0) & (z < TOP)
    metres = np.minimum(to_wall * (1 + glass), pose[2, 3] / np.maximum(-rays[..., 2], 1e-9))
    rgb = np.random.default_rng(0).integers(60, 120, (*glass.shape, 3), np.uint8)
    rgb[glass, 2] = 255
    rgb[z < 0] //= 2
    return rgb, glass.astype(np.uint8) * 255, (metres * 1000).round().astype(np.uint16)


def save_photo(pose=MOUNT):
    for name, picture in zip(["door.png", "mask.png", "depth.png"], look(pose), strict=True):
        Image.fromarray(picture).save(name)


@pytest.fixture
def detect(tmp_path, monkeypatch, capfd):
    """Runs the command on true masks, beside a photo; gives its exit status and its lines on stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        detectors, "open_detector", lambda _, threads: lambda rgb: np.float32(rgb[..., 2] > 200)
    )
    Path("camera.yaml").write_text(CALIBRATION)
    save_photo()

    def run(arguments):
        status = main(["detect", *arguments.split()])
        return status, [line for line in capfd.readouterr().err.splitlines() if "progress" not in line]

    return run


def result(pattern="door.json"):
    return json.loads(max(Path("out").rglob(pattern)).read_text())


def picture(pattern):
    return cv2.imread(str(max(Path("out").rglob(pattern))), cv2.IMREAD_UNCHANGED)


def written():
    return sorted(path.name for path in Path("out").rglob("*.*"))


def drive(*sensors):
    """A robot's messages as it nears the door; each reading is recorded after its picture."""
    recorded = []
    for number in range(FRAMES):
        stamp, x = 10 + number / 10, number / 20
        body = link_pose(x, 0, 0, 0, 0, 0)
        rgb, _, depth = look(body @ MOUNT)
        side_camera = replace(CAMERA, height=200, fx=170.0, fy=170.0, cy=100.0)
        across = (WALL - x) * np.tan(np.linspace(-1, 1, 241))
        ranges = np.where((across > RIGHT) & (across < LEFT), np.inf, np.hypot(across, WALL - x))
        packed = messages.depth_header() + messages.png(depth)
        offers = {
            "info": {"/camera/camera_info": camera_info(CAMERA)},
            "tf": {
                "/tf": tf("odom", "base_footprint", (x, 0, 0), stamp=stamp),
                "/tf_static": tf("base_footprint", OPTICAL, (0, 0, 0.5), OPTICAL_TURN),
            },
            "raised": {"/tf_static": tf("base_footprint", "base_link", (0, 0, 0.15))},
            "odometry": {"/odom": messages.odometry(stamp, (x, 0, 0))},
            "depth": {"/aligned_depth/image_raw": image(depth, stamp)},
            "packed": {
                "/aligned_depth/image_raw/compressedDepth": messages.compressed(
                    "16UC1; compressedDepth png", packed, stamp
                )
            },
            "unaligned": {
                "/depth/image_rect_raw": image(
                    look(body @ mount_pose(0.1, -0.1, 0.5, 0, 0, 0), side_camera)[2], stamp, "depth_optical"
                ),
                "/depth/camera_info": camera_info(side_camera, "depth_optical"),
                "/tf_static": tf(OPTICAL, "depth_optical", (0.1, 0, 0.1)),
            },
            "scan": {
                "/scan": messages.laser_scan(ranges, stamp),
                "/tf_static": tf("base_footprint", "laser", (0, 0, 0.2)),
            },
            "rear": {"/rear/scan": messages.laser_scan([1, 1], stamp)},
            "outputs": {
                "/glass/scan": messages.laser_scan([1, 1], stamp),
                "/glass/depth": image(depth, stamp),
            },
        }
        recorded.append((stamp, "/camera/image_raw", image(rgb, stamp)))
        recorded += [
            (stamp + 0.15, topic, message)
            for sensor in sensors
            for topic, message in offers[sensor].items()
            if topic != "/tf_static" or number == FRAMES - 1
        ]
    return recorded


def test_a_photo_with_depth(detect):
    assert detect(f"{PHOTO} --depth depth.png --overlay") == (0, [])
    assert written() == ["door.json", "door.png", "door_depth.png", "door_overlay.png"]
    [pane] = result()["panes"]
    corners = np.array(pane["corners"])
    assert pane["method"] == "depth" and 0 < pane["uncertainty"] < 0.3
    assert pane["range"] == pytest.approx(np.linalg.norm([WALL, 0.3, 0.4]), abs=0.05)
    assert np.allclose(
        [corners.min(0), corners.max(0)], [(-LEFT, -1.3, WALL), (-RIGHT, 0.5, WALL)], atol=0.06
    )
    _, mask, depth = look(MOUNT)
    assert np.array_equal(picture("door.png"), mask)
    assert np.array_equal(picture("door_depth.png")[mask == 0], depth[mask == 0])
    assert np.allclose(picture("door_depth.png")[mask > 0], WALL * 1000, rtol=0.02)


def test_a_mask_needs_no_network(detect):
    script = (
        "import sys; from glass_perception.cli.main import main; sys.exit(main() or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "detect", *PHOTO.split()], check=True, timeout=120)
    assert len(result()["panes"]) == 1


def test_a_photo_is_ranged_from_the_floor(detect):
    pose = mount_pose(0, 0, 1.2, 0, np.radians(12), 0)
    save_photo(pose)
    assert detect(f"{PHOTO} --height 1.2 --tilt 12") == (0, [])
    [pane] = result()["panes"]
    assert pane["method"] == "floor"
    assert np.allclose(np.array(pane["corners"]) @ pose[0, :3], WALL, rtol=0.1)
    assert (picture("door_occupancy.png") == 0).any()


@pytest.mark.parametrize("form", ["ones", "palette", "rgb", "bits"])
def test_masks_as_people_save_them(detect, form):
    mask = look(MOUNT)[1]
    saved = Image.fromarray({"rgb": np.dstack([mask] * 3), "bits": mask > 0}.get(form, mask // 255))
    if form == "palette":
        saved.putpalette([0, 0, 0, 128, 0, 0])
    saved.save("mask.png")
    assert detect(PHOTO) == (0, [])
    assert np.array_equal(picture("door.png"), mask)


def test_depth_of_another_size_keeps_its_size(detect):
    cv2.imwrite("depth.png", look(MOUNT, CAMERA.resized(160, 120))[2])
    assert detect(f"{PHOTO} --depth depth.png") == (0, [])
    assert picture("door_depth.png").shape == (120, 160)
    assert picture("door_depth.png")[50, 70] == pytest.approx(WALL * 1000, rel=0.02)


@pytest.mark.parametrize(
    ("orientation", "stored_turns", "works"), [(6, 1, True), (6, 0, False), (3, 0, False)]
)
def test_a_photo_that_exif_turns_is_never_paired_with_depth_that_it_does_not(
    detect, orientation, stored_turns, works
):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(look(MOUNT)[0], stored_turns)).save("door.png", exif=exif)
    status, lines = detect("door.png --camera camera.yaml --depth depth.png --out out")
    if works:
        assert np.allclose(np.array(result()["panes"][0]["corners"])[:, 2], WALL, rtol=0.02)
    else:
        assert status == 1 and "EXIF" in lines[0] and written() == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("door.png --depth depth.png", "--camera"),
        ("door.png --height 1", "--camera"),
        ("door.png --camera camera.yaml --tilt 5", "--tilt needs --height"),
        ("door.png --camera camera.yaml --depth mask.png", "mask.png: this is not a 16-bit"),
        ("door.png --camera camera.yaml --depth wide.png", "another shape, 320x180"),
        ("door.png --camera camera.yaml --depth none.png", "none.png: No such file"),
        ("door.png --camera door.png", "door.png is not a ROS camera calibration"),
        ("wide.png --camera camera.yaml", "with camera.yaml, the calibration is for 320x240"),
        ("door.png --mask wide.png", "wide.png is 320x180"),
        ("door.png wide.png --mask mask.png", "belong to one photo"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(detect, arguments, cause):
    cv2.imwrite("wide.png", np.zeros((180, 320), np.uint16))
    status, [line] = detect(f"{arguments} --out out")
    assert status == 1 and cause in line and written() == []


@pytest.mark.parametrize("name", ["door.json", "door_depth.png", "door_occupancy.png"])
def test_a_file_that_is_not_ours_is_neither_overwritten_nor_cleared(detect, name):
    Path("out").mkdir()
    Path("out", name).write_text('{"panes": []}')
    status, [line] = detect(f"{PHOTO} --depth depth.png --height 0.5")
    assert status == 1 and f"{name}, which glass detect did not write" in line
    assert detect("door.png --out out") == (0, [])
    assert Path("out", name).read_text() == '{"panes": []}'


def test_a_second_run_leaves_no_result_of_the_first(detect):
    assert detect(f"{PHOTO} --depth depth.png --height 0.5 --overlay") == (0, [])
    assert "overwrite the input" in detect(f"{PHOTO} --depth out/door_depth.png")[1][0]
    assert "overwrite the input" in detect("door.png --mask out/door.png --out out")[1][0]
    assert detect("door.png --out out") == (0, []) and written() == ["door.png"]
    Path("door_depth.png").write_bytes(Path("door.png").read_bytes())
    assert detect("door_depth.png door.png --out out") == (0, [])
    assert written() == ["door.png", "door_depth.png"]


def test_a_video_is_ranged_frame_by_frame(detect):
    write_video("clip.avi", [look(MOUNT)[0]] * 2)
    assert detect("clip.avi --camera camera.yaml --height 0.5 --out out") == (0, [])
    assert np.allclose(np.array(result("000001.json")["panes"][0]["corners"])[:, 2], WALL, rtol=0.1)


@pytest.mark.parametrize(
    ("name", "sensors", "options", "method"),
    [
        ("run", "info tf depth packed unaligned outputs", "", "depth"),
        ("run.bag", "info tf packed", "", "depth"),
        ("run", "info tf unaligned", "", "depth"),
        ("run", "info tf scan odometry outputs", "", "lidar"),
        ("run", "info tf scan rear", "--scan-topic scan", "lidar"),
        ("run", "odometry scan", "--camera camera.yaml --height 0.5 --lidar-mount 0 0 0.2 0 0 0", "lidar"),
    ],
)
def test_a_bag_gives_panes_and_the_obstacles_that_it_remembers(detect, name, sensors, options, method):
    write_messages(Path(name), drive(*sensors.split()))
    assert detect(f"{name} {options} --out out") == (0, [])
    assert result("000000*.json")["panes"][0]["method"] == method
    last, ahead = result("*.json"), WALL - (FRAMES - 1) / 20
    assert np.allclose(np.array(last["panes"][0]["corners"])[:, 2], ahead, atol=0.1)
    assert len(list(Path("out").rglob("*_depth.png"))) == FRAMES * (method == "depth")

    [pane] = last["obstacles"]["panes"]
    assert pane["is_obstacle"] and np.allclose(np.array(pane["corners"])[:, 0], WALL, atol=0.1)
    ranges, grid = last["obstacles"]["scan"]["ranges"], last["obstacles"]["occupancy"]
    assert ranges[360] == pytest.approx(ahead, abs=0.15) and ranges[0] is None and ranges[320] == 8
    rows, columns = np.nonzero(picture("*_occupancy.png")[::-1, :, 0] == 0)
    occupied = (np.column_stack([columns, rows]) + 0.5) * grid["resolution"] + grid["origin"]
    assert np.allclose(occupied.mean(axis=0), (WALL, (LEFT + RIGHT) / 2), atol=0.15)


@pytest.mark.parametrize("options", ["", "--camera-mount 0 0 0.35 0 0 0", "--height 0.5"])
def test_the_floor_is_at_base_footprint_when_base_link_is_above_it(detect, options):
    write_messages(Path("level"), drive("info", "tf"))
    write_messages(Path("raised"), drive("info", "tf", "raised"))
    assert detect("level --out out") == detect(f"raised {options} --out out") == (0, [])
    [level], [raised] = (result(f"{bag}/*/000000*.json")["panes"] for bag in ("level", "raised"))
    assert raised["method"] == "floor" and np.allclose(raised["corners"], level["corners"], atol=0.01)


def test_a_bag_says_what_it_lacks_and_still_gives_masks(detect):
    write_messages(Path("run"), drive("info", "scan", "rear"))
    status, [doubt, lack] = detect("run --out out")
    assert status == 0 and "--scan-topic: /rear/scan, /scan" in doubt
    assert f"in {FRAMES} of {FRAMES} frames, there are no obstacles" in lack
    assert len(written()) == 2 * FRAMES and "camera_mount" in result("*.json")["missing"][0]
    status, [line] = detect("run --scan-topic /front --out out")
    assert status == 1 and "no LaserScan messages on /front, only on" in line


def test_recordings_share_no_memory_and_leave_no_stale_results(detect):
    recorded = drive("info", "tf", "depth")
    write_messages(Path("a"), recorded)
    for _, topic, message in recorded:
        if topic == "/camera/image_raw":
            message.data = message.data // 2
    write_messages(Path("b"), recorded)
    assert detect("a b --out out") == (0, [])
    assert result("b/*/000000*.json")["obstacles"]["panes"] == []
    Path("again").mkdir()
    write_messages(Path("again/a"), drive())
    assert detect("again/a --out out") == (0, [])
    assert len(list(Path("out/a").rglob("*.*"))) == FRAMES
