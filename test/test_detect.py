"""`glass detect` writes what the detector sees, names what it cannot read, and destroys nothing."""

import itertools
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recordings import write_bag, write_video

from glass_perception import GlassDetector
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.cli import detectors
from glass_perception.cli.background import deferred_interrupt, map_ahead, read_ahead
from glass_perception.cli.main import main
from glass_perception.pipeline import Pipeline
from glass_perception.sensors.photos import read_photo, write_png

SAMPLE = read_photo(SAMPLE_PHOTO)
MIRRORED = np.ascontiguousarray(SAMPLE[:, ::-1])


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(GlassDetector())


@pytest.fixture
def detect(tmp_path, monkeypatch, capfd):
    """Runs the command in an empty folder; gives its exit status and error lines."""
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        status = main(["detect", *arguments.split()])
        lines = capfd.readouterr().err.splitlines()
        return status, [line for line in lines if not line.startswith(("glass: warning", "glass: progress"))]

    return run


def add_photos(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(SAMPLE_PHOTO, name)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def test_a_photo_gives_its_mask(detect, pipeline):
    add_photos("door.v2.JPG")
    assert detect("door.v2.JPG ./door.v2.JPG --out new/out") == (0, [])
    assert files_in("new/out") == ["door.v2.png"]
    mask = pixels("new/out/door.v2.png")
    assert set(np.unique(mask)) == {0, 255}
    assert np.array_equal(mask, pipeline.process(SAMPLE).mask)


def test_probability_overlay_and_threshold(detect, pipeline):
    add_photos("door.jpg")
    assert detect("door.jpg --out out --probability --overlay --threshold 0.7") == (0, [])
    expected = Pipeline(pipeline.detector, 0.7).process(SAMPLE)
    assert np.array_equal(pixels("out/door.png"), expected.probability_image)
    assert np.array_equal(pixels("out/door_overlay.png"), expected.overlay)


def test_bad_files_in_a_folder_are_named_and_the_rest_are_done(detect, pipeline):
    add_photos("in/a.jpg", "in/._a.jpg", "in/notes.txt")
    write_png("in/d.png", MIRRORED)
    Path("in/b.jpg").write_bytes(SAMPLE_PHOTO.read_bytes()[:5000])
    Path("in/c.mp4").write_text("not a video")
    status, errors = detect("in --out out")
    assert status == 1 and len(errors) == 2
    assert "in/c.mp4: not a video" in errors[0] and "in/b.jpg: the JPEG is cut short" in errors[1]
    assert files_in("out") == ["a.png", "d.png"]
    assert np.array_equal(pixels("out/a.png"), pipeline.process(SAMPLE).mask)
    assert np.array_equal(pixels("out/d.png"), pipeline.process(MIRRORED).mask)


def test_two_detectors_give_each_frame_its_own_mask(detect, pipeline, monkeypatch):
    monkeypatch.setattr(detectors, "PAIR_FROM", 6)
    frames = [SAMPLE[: 480 - 40 * number] for number in range(6)]
    for number, rgb in enumerate(frames):
        write_png(f"in/{number}.png", rgb)
    assert detect("in --out out --threads 2") == (0, [])
    for number, rgb in enumerate(frames):
        assert (pixels(f"out/{number}.png") == pipeline.process(rgb).mask).mean() > 0.999


def test_results_that_a_power_cut_left_empty_are_replaced(detect):
    add_photos("door.jpg")
    Path("out").mkdir()
    for name in ("door.png", "door_overlay.png", "door.json"):
        Path("out", name).touch()
    assert detect("door.jpg --out out") == (0, [])
    assert files_in("out") == ["door.png"] and pixels("out/door.png").any()


def test_a_folder_of_folders_is_not_taken_for_done(detect):
    add_photos("data/image/a.jpg")
    status, [error] = detect("data --out out")
    assert status == 1 and "holds no photos" in error and "(image)" in error


def test_a_second_run_replaces_its_own_results_and_nothing_else(detect):
    add_photos("door.jpg", "out/clip/cover.png")
    write_video("clip.avi", [SAMPLE] * 3)
    assert detect("clip.avi door.jpg --out out") == (0, [])
    assert files_in("out/clip") == ["000000.png", "000001.png", "000002.png", "cover.png"]
    write_video("clip.avi", [SAMPLE])
    assert detect("clip.avi door.jpg --out out --probability") == (0, [])
    assert files_in("out") == ["clip/000000.png", "clip/cover.png", "door.png"]
    assert len(np.unique(pixels("out/door.png"))) > 2


def test_bad_frames_in_a_bag_are_named_and_the_rest_are_done(detect, pipeline):
    write_bag(
        Path("run.1"), {"/left/image": [SAMPLE, b"\0\1\0\0", SAMPLE[:0], MIRRORED], "/right/image": [SAMPLE]}
    )
    status, errors = detect("run.1 --topic /left/image --out out")
    assert status == 1 and len(errors) == 2
    assert "frame 1 of /left/image: the frame is damaged" in errors[0]
    assert "frame 2 of /left/image: the image is empty" in errors[1]
    names = ["run.1/left_image/000000_100.000000005.png", "run.1/left_image/000003_103.000000005.png"]
    assert files_in("out") == names
    for name, rgb in zip(names, [SAMPLE, MIRRORED], strict=True):
        assert np.array_equal(pixels(f"out/{name}"), pipeline.process(rgb).mask)


@pytest.mark.parametrize(
    ("photos", "arguments", "cause"),
    [
        ("in/a.jpg in/a.png", "in --out out", "in/a.jpg and in/a.png would both be written"),
        ("x/a.jpg y/A.jpg", "x y --out out", "x/a.jpg and y/A.jpg would both be written"),
        ("a.jpg a_overlay.jpg", "a.jpg a_overlay.jpg --overlay --out out", "would both be written"),
        ("in/a.png", "in --out in", "overwrite the input in/a.png"),
        ("in/a.png", "in --out link", "overwrite the input link/a.png"),
        ("image/a.jpg mask/a.png", "image --out mask", "mask/a.png, which glass detect did not write"),
        ("out/clip/000000.png", "clip.avi --out out", "000000.png, which glass detect did not write"),
        ("a.jpg b.jpg", "a.jpg --out b.jpg", "b.jpg is a file"),
        ("out/clip", "clip.avi --out out", "out/clip is a file"),
    ],
)
def test_a_run_that_would_lose_data_is_refused_before_it_starts(detect, photos, arguments, cause):
    add_photos(*photos.split())
    write_video("clip.avi", [SAMPLE])
    Path("link").symlink_to("in")
    before = {name: Path(name).read_bytes() for name in files_in(".")}
    status, [error] = detect(arguments)
    assert status == 1 and cause in error
    assert {name: Path(name).read_bytes() for name in files_in(".")} == before


def test_the_stages_keep_their_order_and_read_only_a_little_ahead():
    counter = itertools.count()
    endless = read_ahead(number for number in counter)
    squares = map_ahead(lambda number: number**2, endless, workers=3)
    assert list(itertools.islice(squares, 50)) == [number**2 for number in range(50)]
    endless.close()
    assert next(counter) <= 55


def test_ctrl_c_waits_for_a_safe_place():
    handler, reached = signal.getsignal(signal.SIGINT), []
    with pytest.raises(KeyboardInterrupt), deferred_interrupt() as stop_if_interrupted:
        stop_if_interrupted()
        signal.raise_signal(signal.SIGINT)
        reached.append("the safe place")
        stop_if_interrupted()
        reached.append("too far")
    assert reached == ["the safe place"]
    assert signal.getsignal(signal.SIGINT) == handler
