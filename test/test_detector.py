import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from toys import toy_photo

from glass_perception import GlassDetector, GlassError
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.inference.cache import CACHE_BYTES, pack, read_cached, write_cached
from glass_perception.inference.devices import choose_device, cpu_flags
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.resizing import to_network_size
from glass_perception.inference.runtime import agreement, refusal
from glass_perception.networks.model_file import load_model, save_model
from glass_perception.pipeline import Pipeline
from glass_perception.sensors.photos import read_photo


@pytest.fixture(scope="module")
def detector():
    return GlassDetector(device="cpu")


@pytest.fixture(scope="module")
def sample():
    return read_photo(SAMPLE_PHOTO)


def test_the_fast_runtime_is_used_and_agrees_with_fp32(detector, sample):
    assert detector.warnings == []
    if platform.machine() == "x86_64":
        assert detector.runtime == "openvino int8"
    unchecked = sample[40:440, 60:560]
    assert agreement(detector(unchecked), EagerRuntime(load_model(detector.model))(unchecked)) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (7, 1000), (481, 639), (2160, 3840)])
def test_any_size_comes_back_at_that_size(detector, shape):
    probability = detector(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))
    assert (probability.shape, probability.dtype) == (shape, np.float32)
    assert 0 <= probability.min() <= probability.max() <= 1


@pytest.mark.parametrize(
    ("width", "height", "error"),
    [(640, 480, 0), (1280, 720, 0), (1921, 1081, 0), (1920, 1080, 1), (3840, 2160, 1)],
)
def test_frames_are_reduced_as_the_training_photos_were(sample, width, height, error):
    rgb = np.ascontiguousarray(np.tile(sample, (5, 6, 1))[:height, :width])
    exact = np.array(Image.fromarray(rgb).resize((352, 320), Image.Resampling.BILINEAR), int)
    for frame in (rgb, np.asfortranarray(rgb)):
        assert np.abs(to_network_size(frame, (320, 352)) - exact).mean() <= error


def test_a_view_gives_what_its_copy_gives(detector, sample):
    view = sample[::2, ::-1, ::-1]
    assert np.array_equal(detector(view), detector(view.copy()))


def test_results_survive_later_and_concurrent_calls(detector, sample):
    frames = [sample[top : top + 320, :352] for top in range(0, 160, 20)]
    expected = [detector(frame).copy() for frame in frames]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(detector, frames)), expected)


@pytest.mark.parametrize(
    "image",
    [np.zeros((4, 4, 3)), *(np.zeros(s, np.uint8) for s in [(4, 4), (4, 4, 4), (3, 8, 8), (0, 4, 3)]), None],
)
def test_anything_but_uint8_rgb_is_refused(detector, image):
    with pytest.raises(GlassError, match="must be uint8"):
        detector(image)


@pytest.mark.parametrize(("device", "message"), [("gpu", "must be auto"), ("cuda:99", "is not there")])
def test_a_wrong_device_is_named(device, message):
    with pytest.raises(GlassError, match=message):
        choose_device(device)


@pytest.mark.parametrize("start", ["first", "second"])
def test_a_start_loads_neither_torch_nor_telemetry(request, start):
    model = request.getfixturevalue("toy_model") if start == "first" else "default"
    request.getfixturevalue("own_cache" if start == "first" else "detector")
    code = (
        f"import sys, glass_perception; glass_perception.GlassDetector({str(model)!r}, 'cpu'); "
        "print([m for m in ('torch', 'openvino_telemetry', 'huggingface_hub') if sys.modules.get(m)])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_two_detectors_run_at_once_and_leave_signals_working(detector):
    code = """
import signal, sys, numpy
from concurrent.futures import ThreadPoolExecutor
from glass_perception import GlassDetector
first, second = GlassDetector(device="cpu", threads=1), GlassDetector(device="cpu", threads=2)
sys.setswitchinterval(1e-6)
with ThreadPoolExecutor(2) as pool:
    list(pool.map(lambda each: each(numpy.zeros((4, 4, 3), "uint8")), [first, second]))
del first, second
signal.signal(signal.SIGTERM, lambda *_: print("handled"))
signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120) == "handled\n"


def test_built_and_cached_runtimes_keep_to_their_threads(toy_model, own_cache):
    for threads in (1, 0, 1):
        compiled = GlassDetector(toy_model, "cpu", threads)._runtime.compiled
        assert not compiled.get_property("ENABLE_CPU_PINNING")
        assert not threads or compiled.get_property("INFERENCE_NUM_THREADS") == threads


def test_a_damaged_cache_is_rebuilt(toy_model, own_cache):
    rgb, _ = toy_photo(200)
    expected = GlassDetector(toy_model, "cpu")(rgb)
    (cached,) = own_cache.iterdir()
    whole = cached.read_bytes()
    cached.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert np.array_equal(GlassDetector(toy_model, "cpu")(rgb), expected)


def test_a_full_cache_loses_the_runtimes_that_were_used_longest_ago(toy_model, own_cache):
    own_cache.mkdir()
    names = ["mine.openvino", *(f"{digit * 32}.openvino" for digit in "bac")]
    for used, name in enumerate(names):
        with (own_cache / name).open("wb") as file:
            file.truncate(int(0.4 * CACHE_BYTES))  # takes no room
        os.utime(own_cache / name, (used, used))
    GlassDetector(toy_model, "cpu")
    [built] = [path for path in own_cache.iterdir() if path.name not in names]
    assert [name for name in names if not (own_cache / name).exists()] == [names[1]]
    os.utime(built, (0, 0))
    GlassDetector(toy_model, "cpu")
    assert built.stat().st_mtime > len(names)


def test_two_models_that_each_fill_the_cache_both_stay(tmp_path, monkeypatch):
    monkeypatch.setattr("glass_perception.inference.cache.CACHE_BYTES", 4)
    for used, digit in enumerate("abc"):
        write_cached(path := tmp_path / f"{digit * 32}.openvino", b"large")
        os.utime(path, (used, used))
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == ["b", "c"]


def test_the_cache_drops_what_a_killed_writer_left_but_not_a_live_ones(tmp_path):
    for name in (".partial-killed", ".partial-live"):
        (tmp_path / name).mkdir()
    os.utime(tmp_path / ".partial-killed", (0, 0))
    write_cached(tmp_path / "built", pack(["name"], b"runtime"))
    assert read_cached(tmp_path / "built") == (["name"], b"runtime")
    assert [path.name for path in tmp_path.glob(".*")] == [".partial-live"]


def test_a_cache_that_cannot_be_written_is_only_a_warning(toy_model, own_cache):
    own_cache.write_text("a file, not a folder")
    assert "GLASS_CACHE" in GlassDetector(toy_model, "cpu").warnings[-1]


@pytest.mark.skipif("avx512_bf16" not in cpu_flags(), reason="needs a CPU that computes in bf16")
def test_a_precision_that_changes_the_result_is_not_used(toy_model, own_cache, tmp_path, sample):
    network = load_model(toy_model)
    with torch.no_grad():  # an offset that the head takes off again: nothing in fp32, fatal in bf16
        head, norm = network.heads[-1], network.fuse_final[1][1]
        head.weight.copy_(torch.nn.functional.pad(head.weight.sum((2, 3), keepdim=True), (1, 1, 1, 1)))
        norm.bias += 3000
        head.bias -= 3000 * head.weight.sum()
    save_model(network, tmp_path / "fragile")
    for _start in ("built", "cached"):
        fragile = GlassDetector(tmp_path / "fragile", "cpu")
        assert fragile.runtime == "openvino fp32"
        assert [warning.split(" is not used")[0] for warning in fragile.warnings] == [
            "openvino int8",
            "openvino bf16",
        ]
        assert agreement(fragile(sample), EagerRuntime(network)(sample)) > 0.99


@pytest.mark.parametrize("value", [0.0, 0.5, 1.0, np.nan])
def test_a_constant_map_never_passes_the_check(detector, value):
    def stuck(rgb):
        return np.full(rgb.shape[:2], value, np.float32)

    stuck.name = "stuck"
    assert refusal(stuck, detector).startswith("stuck is not used")


def test_the_pipeline_thresholds_scales_and_tints():
    probability = np.array([[0, 0.29, 0.31, 1]], np.float32)
    rgb = np.full((1, 4, 3), 100, np.uint8)
    detection = Pipeline(lambda _: probability, threshold=0.3).process(rgb)
    assert detection.mask.tolist() == [[0, 0, 255, 255]]
    assert detection.probability_image.tolist() == [[0, 74, 79, 255]]
    assert detection.overlay.tolist() == [[[100, 100, 100]] * 2 + [[55, 145, 170]] * 2]
    assert (rgb == 100).all()
