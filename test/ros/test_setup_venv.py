"""What `make setup` asks pip for, on each kind of machine."""

import importlib.util
import re
from pathlib import Path

import numpy as np
import pytest

_spec = importlib.util.spec_from_file_location(
    "setup_venv", Path(__file__).parents[2] / "scripts/setup_venv.py"
)
setup_venv = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(setup_venv)

JETSON = {"cv2": "4.8.0", "numpy": "1.21.5", "rclpy": "", "torch": "2.5.0a0+872d972", "torchvision": "0.20.0"}


def asked_for(provided):
    names = [Path(requirement).name for requirement in setup_venv.requirements(provided)]
    return [word for word in ("torch", "opencv", "ros-wheels") if any(word in name for name in names)]


def test_bare_machine_gets_everything():
    assert asked_for({}) == ["torch", "opencv", "ros-wheels"]
    assert setup_venv.constraints({}) == []


def test_jetson_keeps_its_torch_opencv_ros_and_numpy_1():
    assert asked_for(JETSON) == []
    assert setup_venv.constraints(JETSON) == [
        "torch==2.5.0a0",
        "torchvision==0.20.0",
        "numpy==1.*",
        "pytest<8",
    ]


def test_make_test_installs_every_extra():
    asked = re.findall(r"setup_venv.py (\w+)", (setup_venv.ROOT / "Makefile").read_text())
    extras = re.findall(r'"(\w+)": \["', (setup_venv.ROOT / "setup.py").read_text())
    assert {*asked, "test"} == set(extras)


def test_module_on_the_python_path_counts_as_provided(tmp_path, monkeypatch):
    (tmp_path / "vendor_module.py").touch()
    (tmp_path / "mere_folder").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert setup_venv.comes_from_outside("vendor_module")
    assert not setup_venv.comes_from_outside("mere_folder")


def test_numpy_is_held_wherever_it_lies_if_opencv_is_provided(monkeypatch):
    monkeypatch.setattr(setup_venv, "comes_from_outside", lambda module: module == "cv2")
    assert setup_venv.constraints(setup_venv.provided_versions()) == [f"numpy=={np.__version__[0]}.*"]


def test_module_that_does_not_import_is_one_line():
    with pytest.raises(SystemExit, match="cannot import absent_module: ModuleNotFoundError"):
        setup_venv.evaluate("absent_module", "1")
