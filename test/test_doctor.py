"""`glass doctor` on installations that are not as they should be."""

import importlib.util
import sys

import pytest

from glass_perception import GlassError
from glass_perception.cli import doctor
from glass_perception.cli.main import main
from glass_perception.inference.devices import tensorrt_version


def test_it_names_a_build_with_the_systems_python(monkeypatch, capsys):
    monkeypatch.setattr(doctor, "LIBRARIES", [doctor.Library("not_installed", "not-installed")])
    for prefix, is_named in ((sys.base_prefix, True), ("/a/venv", False)):
        monkeypatch.setattr(sys, "prefix", prefix)
        assert main(["doctor"]) == 1
        assert (".venv/bin/python -m colcon build" in capsys.readouterr().out) == is_named


@pytest.mark.skipif(
    importlib.util.find_spec("tensorrt") is not None, reason="needs a Python without TensorRT"
)
def test_an_absent_tensorrt_is_no_fault_until_it_is_asked_for():
    assert doctor._tensorrt().level is doctor.Level.OK
    with pytest.raises(GlassError, match=r"^TensorRT does not load .*install JetPack.*or use device cuda$"):
        tensorrt_version()
