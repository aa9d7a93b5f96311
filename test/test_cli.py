"""The frame of the `glass` command, and `glass doctor`."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import glass_perception
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.cli.main import COMMANDS, main

GLASS = [sys.executable, "-m", "glass_perception"]


def run_without_libraries(*arguments):
    """-S and -E leave the standard library and the working directory."""
    command = [sys.executable, "-S", "-E", "-m", "glass_perception", *arguments]
    return subprocess.run(
        command, cwd=Path(glass_perception.__file__).parents[1], capture_output=True, text=True
    )


def test_help_lists_every_command_and_needs_no_library():
    result = run_without_libraries("--help")
    assert result.returncode == 0
    assert all(command in result.stdout for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"usage: glass {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["detcet"], "invalid choice"),
        (["detect", "a.jpg"], "--out"),
        (["detect", "a.jpg", "--out", "x", "--threshold", "50"], "between 0 and 1"),
        (["detect", "a.jpg", "--out", "x", "--threshold", "nan"], "between 0 and 1"),
        (["detect", "a.jpg", "--out", "x", "--threads", "-1"], "from 0 to 256"),
        (["detect", "a.jpg", "--out", "x", "--threads", "99999999999"], "from 0 to 256"),
        (["detect", "a.jpg", "--out", "x"], "a.jpg: no such file"),
        (["detect", str(SAMPLE_PHOTO), "--out", "x", "--model", "nonesuch"], "nonesuch"),
        (["detect", str(SAMPLE_PHOTO), "--out", "x", "--device", "tpu"], "tpu"),
    ],
)
def test_an_error_is_one_line_with_its_cause(arguments, cause, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) != 0
    [line] = capfd.readouterr().err.splitlines()
    assert line.startswith("glass: error: ") and cause in line
    assert not list(tmp_path.iterdir())


def test_a_missing_library_is_named():
    result = run_without_libraries("detect", "a.jpg", "--out", "x")
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "has no module numpy" in line and "glass doctor" in line


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*GLASS, "doctor"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (128 + signal.SIGPIPE, b"")


def test_ctrl_c_is_quiet_and_leaves_whole_files(tmp_path):
    photos, out = tmp_path / "photos", tmp_path / "out"
    photos.mkdir()
    (photos / "000.jpg").touch()
    for number in range(1, 1000):
        (photos / f"{number:03}.jpg").symlink_to(SAMPLE_PHOTO)
    with subprocess.Popen(
        [*GLASS, "detect", photos, "--out", out, "--device", "cpu"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as glass:
        assert any("000.jpg" in line for line in glass.stderr)  # the work has begun
        glass.send_signal(signal.SIGINT)
        assert glass.stderr.read() == ""
    assert glass.returncode == 128 + signal.SIGINT
    assert all(path.read_bytes()[-8:-4] == b"IEND" for path in out.glob("*"))


def test_doctor_reports_a_machine_that_works(capsys):
    glass_perception.GlassDetector()  # downloads the backbone, if this is the first use
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert all(word in report for word in (sys.executable, "ROS", "GPU", "default.safetensors", "as glass"))


def test_doctor_says_what_to_install():
    result = run_without_libraries("doctor")
    assert (result.returncode, result.stderr) == (1, "")
    assert "torch is not installed" in result.stdout and "pip install pillow" in result.stdout
    assert all(
        f"{name} is not installed; only" in result.stdout for name in ("matplotlib", "numba", "mitsuba")
    )


def test_doctor_fails_on_a_damaged_model(tmp_path, capsys):
    (tmp_path / "broken.safetensors").write_bytes(b"not a model")
    assert main(["doctor", "--model", str(tmp_path / "broken.safetensors")]) == 1
    assert "broken.safetensors is damaged" in capsys.readouterr().out


def test_doctor_downloads_nothing(tmp_path):
    caches = dict.fromkeys(["HF_HOME", "HF_HUB_CACHE", "GLASS_CACHE"], str(tmp_path))
    environment = os.environ | caches | {"HF_HUB_OFFLINE": "0"}
    result = subprocess.run([*GLASS, "doctor"], env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "glass fetch" in result.stdout
    assert not list(tmp_path.rglob("*.safetensors"))
