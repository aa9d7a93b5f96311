"""The whole benchmark runs once, offline, with small networks in place of the large ones."""

import json
import os
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from huggingface_hub import constants
from toys import TOY_NETWORK, toy_sized

from glass_perception import GlassError
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.benchmark import lineup, run
from glass_perception.benchmark.stand_ins import stand_in
from glass_perception.cli.benchmark import as_text
from glass_perception.cli.main import main
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.runtime import agreement
from glass_perception.networks.architectures import create_network
from glass_perception.networks.model_file import save_model
from glass_perception.networks.model_header import SHIPPED, read_header
from glass_perception.sensors.photos import read_photo

SMALL = replace(toy_sized(lineup.PAPER), backbone="test_resnet", channels=(16,) * 4, lcfi_blocks=1)


def test_it_measures_every_contender_or_says_why_not_even_offline(tmp_path, own_cache, monkeypatch, capsys):
    default = tmp_path / "models/default.safetensors"
    backbone = read_header(SHIPPED / default.name).pretrained
    with monkeypatch.context() as patched:  # a small model that names the real backbone
        patched.setattr("glass_perception.networks.model_file._published_tensors", lambda _: {})
        save_model(create_network(replace(TOY_NETWORK, lcfi_blocks=1)), default, backbone)
    monkeypatch.setattr("glass_perception.networks.model_header.SHIPPED", default.parent)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(lineup, "PAPER", SMALL)
    monkeypatch.setattr(lineup, "GDNET", replace(SMALL, bfe=False))
    monkeypatch.setattr(lineup, "UNET", replace(lineup.UNET, backbone="resnet18", input_size=(64, 64)))
    monkeypatch.setattr(lineup, "cpu_flags", set)  # as on a CPU without bf16
    monkeypatch.setattr(run, "TURN_SECONDS", 0.02)

    assert main(["benchmark", "--json", "--rounds", "2", "--device", "cpu"]) == 0
    printed = capsys.readouterr()
    report = json.loads(printed.out)
    rows = report["timings"]
    ours, expected = {"default", "paper"}, {"GDNet", "GDNet OpenVINO"}
    if all(map(find_spec, ["onnxruntime", "segmentation_models_pytorch"])):
        expected |= {"GDNet ONNX Runtime", "U-Net", "U-Net OpenVINO", "U-Net ONNX Runtime"}
    assert rows.keys() >= ours | expected
    assert "GDNet autocast is left out: this CPU has no bf16" in printed.err
    assert "default cannot be fetched" in report["warnings"][0]

    medians = {name: row["median_ms"] for name, row in rows.items()}
    fastest = min(medians[name] for name in rows.keys() - ours)
    assert medians[report["fastest_alternative"]] == fastest
    for name in ours:
        assert report["speedup"][name] == pytest.approx(medians["GDNet"] / medians[name])
        assert report["speedup_over_fastest"][name] == pytest.approx(fastest / medians[name])
    for name, row in rows.items():
        assert 0 < row["median_ms"] <= row["p99_ms"] and row["frames"] >= 2 and row["start_s"] > 0
        assert row["agreement"] > (0.999 if row["runtime"].endswith("fp32") else 0.9), name
        assert name in as_text(report)
    assert rows["GDNet"]["runtime"] == "torch fp32"
    assert rows["paper"]["memory_mb"] < rows["GDNet"]["memory_mb"]  # its process loads no torch
    assert os.environ["GLASS_CACHE"] == str(own_cache) and not own_cache.exists()


def test_no_constant_map_agrees_with_a_stand_in():
    rgb = read_photo(SAMPLE_PHOTO)
    first, second = (EagerRuntime(stand_in(SMALL, create_network))(rgb) for _ in range(2))
    assert np.array_equal(first, second)
    assert max(agreement(first, np.full_like(first, value)) for value in np.linspace(0, 1, 11)) < 0.75


def test_only_an_alternative_may_be_left_out(tmp_path):
    entries = lineup.Lineup(tmp_path, read_photo(SAMPLE_PHOTO), threads=0)
    with entries.optional("U-Net"):
        __import__("absent_library")
    assert entries.left_out == {"U-Net": "absent_library is not installed (`make extras`)"}
    with pytest.raises(GlassError), entries.optional(lineup.BASELINE):
        raise GlassError("out of memory")
