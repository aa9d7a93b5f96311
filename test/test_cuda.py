"""These need a GPU, but no ROS, network or reference data. Those of TensorRT have never been run."""

import copy
import importlib.util
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from toys import TOY_NETWORK, TOY_RECIPE, toy_photo, toy_sized, train_one_step

from glass_perception import GlassDetector, GlassError
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.inference.detector import is_ready
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.runtime import agreement
from glass_perception.networks.gdnet import GdnetB
from glass_perception.networks.model_file import load_model, save_model
from glass_perception.sensors.photos import read_photo
from glass_perception.training.gradients import Gradients, GraphedGradients
from glass_perception.training.labels import labelled_photos
from glass_perception.training.loop import train
from glass_perception.training.recipe import read_recipe
from glass_perception.training.scores import score, tally_detector

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
    pytest.mark.timeout(1800),  # TensorRT builds for minutes
]
TENSORRT = pytest.mark.skipif(importlib.util.find_spec("tensorrt") is None, reason="needs TensorRT")
MIXED = replace(TOY_RECIPE, mixed_precision=True)


@pytest.fixture(scope="module", params=["cuda", pytest.param("tensorrt", marks=TENSORRT)])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def detector(toy_model, device, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("GLASS_CACHE", str(tmp_path_factory.mktemp("cache")))
        return GlassDetector(toy_model, device)


def test_auto_takes_the_gpu_in_fp16_and_never_tensorrt(toy_model):
    detector = GlassDetector(toy_model)
    assert (detector.device, detector.runtime, detector.warnings) == ("cuda:0", "cuda fp16", [])


@TENSORRT
def test_an_engine_is_built_once_and_again_if_damaged(toy_model, own_cache):
    rgb = toy_photo(1)[0]
    expected = GlassDetector(toy_model, "tensorrt")(rgb)
    (cached,) = own_cache.iterdir()
    built = cached.stat().st_mtime_ns
    assert np.array_equal(GlassDetector(toy_model, "tensorrt:0")(rgb), expected)
    assert cached.stat().st_mtime_ns == built
    cached.write_bytes(cached.read_bytes()[:-100] + b"damage".ljust(100))
    assert agreement(GlassDetector(toy_model, "tensorrt")(rgb), expected) > 0.99


def test_it_agrees_with_the_cpu_as_frames_change_size(detector, toy_model):
    exact = EagerRuntime(load_model(toy_model))
    for seed, size in enumerate([(640, 480), (1920, 1080), (47, 33), (3840, 2160), (640, 480)]):
        rgb = cv2.resize(toy_photo(seed)[0], size)[:, ::-1]
        probability = detector(rgb)
        assert (probability.shape, probability.dtype) == (size[::-1], np.float32)
        assert agreement(probability, exact(rgb)) > 0.98


def test_results_survive_later_and_concurrent_calls(detector):
    frames = [toy_photo(seed)[0] for seed in range(16)]
    expected = [detector(frame).copy() for frame in frames]
    with ThreadPoolExecutor(4) as pool:
        assert np.allclose(list(pool.map(detector, frames)), expected, atol=1e-3)


def test_gpu_memory_stays_flat_as_sizes_change(detector):
    detector(np.zeros((64, 64, 3), np.uint8))
    before = torch.cuda.memory_allocated()
    for height in range(100, 600, 10):
        detector(np.zeros((height, 640, 3), np.uint8))
    assert torch.cuda.memory_allocated() == before


def test_fp16_is_not_used_where_it_overflows(toy_model, device, own_cache, tmp_path):
    network = load_model(toy_model)
    with torch.no_grad():  # the same network in fp32
        for parameter in network.fuse_final[1][1].parameters():
            parameter *= 1e6
        network.heads[-1].weight /= 1e6
    save_model(network, tmp_path / "fragile")
    fragile, rgb = GlassDetector(tmp_path / "fragile", device), toy_photo(1)[0]
    assert fragile.runtime == f"{device} fp32"
    assert fragile.warnings[0].startswith(f"{device} fp16 is not used")
    assert agreement(fragile(rgb), EagerRuntime(network)(rgb)) > 0.99


@pytest.mark.parametrize("name", ["default", "large"])
def test_shipped_models_run_in_fp16(name, device):
    if not is_ready(name):
        pytest.skip(f"needs the backbone that `glass fetch --model {name}` downloads")
    shipped, rgb = GlassDetector(name, device), read_photo(SAMPLE_PHOTO)[40:440, 60:560]
    assert (shipped.runtime, shipped.warnings) == (f"{device} fp16", [])
    assert agreement(shipped(rgb), EagerRuntime(load_model(shipped.model).cuda())(rgb)) > 0.99


def test_a_graphed_step_equals_a_plain_one():
    torch.manual_seed(0)
    plain = GdnetB(TOY_NETWORK).cuda()
    graphed = copy.deepcopy(plain)
    graphed_gradients = GraphedGradients(graphed, MIXED)
    for _ in range(2):
        pixels = torch.randint(0, 256, (4, 64, 96, 3), dtype=torch.uint8, device="cuda")
        masks = (pixels[..., 0] > 128).to(torch.uint8) * 255
        expected = Gradients(plain, MIXED)(pixels, masks).item()
        assert graphed_gradients(pixels, masks).item() == pytest.approx(expected, rel=1e-2)
    assert torch.allclose(graphed.heads[-1].weight.grad, plain.heads[-1].weight.grad, rtol=0.05, atol=0.01)
    for ours, theirs in zip(graphed.buffers(), plain.buffers(), strict=True):
        assert torch.allclose(ours.float(), theirs.float(), atol=1e-2)


def test_a_full_gpu_is_one_line(toy_model, detector):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        with pytest.raises(GlassError, match="out of memory"):
            detector(np.zeros((6000, 6000, 3), np.uint8))
        with pytest.raises(GlassError, match="out of memory"):
            GlassDetector(toy_model, "cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert detector(toy_photo(1)[0]).max() > 0.5


@pytest.mark.parametrize("name", ["paper", "gbrnet"])
def test_a_papers_run_resumed_on_the_gpu_ends_as_on_the_cpu(name, toy_data, tmp_path):
    recipe = read_recipe(name)
    small = {"splits": {"train": 1}, "epochs": 1, "batch_size": 4, "warmup_steps": 0}
    recipe = replace(
        recipe, network=toy_sized(recipe.network), pretrained=False, mixed_precision=False, **small
    )
    train_one_step(recipe, toy_data, tmp_path / "gpu", "cuda:0")
    found, expected = (
        load_model(train(recipe, toy_data, tmp_path / folder, device)).heads[-1].bias.item()
        for folder, device in (("gpu", "cuda:0"), ("cpu", "cpu"))
    )
    assert found == pytest.approx(expected, abs=2e-4)


def test_training_resumes_and_learns_on_the_gpu(toy_data, tmp_path):
    train_one_step(MIXED, toy_data, tmp_path, "cuda:0")
    model = train(MIXED, toy_data, tmp_path, "cuda:0")
    assert score(tally_detector(GlassDetector(model), labelled_photos(toy_data / "val")))["iou"] > 80
