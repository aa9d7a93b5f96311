"""`make setup`: installs into the running virtual environment whatever it cannot import from outside."""

import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = Path(sys.prefix)
TOOLS, ROS_WHEELS = ROOT / "requirements/tools.txt", ROOT / "requirements/ros-wheels.txt"
# By module. A Jetson has builds of these for its GPU, which PyPI's would hide.
PLATFORM_PACKAGES = {"torch": "torch", "torchvision": "torchvision>=0.15", "cv2": "opencv-python-headless<5"}
# By extra. Its own requirements would add a second OpenCV and cap NumPy.
WITHOUT_DEPENDENCIES = {"evaluation": "pysodmetrics==1.6.2"}


def comes_from_outside(module: str) -> bool:
    spec = find_spec(module)
    return spec is not None and spec.origin is not None and not Path(spec.origin).is_relative_to(VENV)


def evaluate(module: str, expression: str) -> str:
    """Import in a child process, which a broken binary module may take down."""
    command = [sys.executable, "-c", f"import {module}; print({expression})"]
    child = subprocess.run(command, capture_output=True, text=True, cwd=VENV)
    if child.returncode:
        errors = [line for line in child.stderr.splitlines() if "Error" in line] or ["it crashed"]
        sys.exit(f"make setup: {sys.executable} cannot import {module}: {errors[-1]}; see docs/install.md")
    return child.stdout.splitlines()[-1]


def provided_versions() -> dict[str, str]:
    """The modules that the system or a sourced ROS provides, with their versions where they state one."""
    modules = list(filter(comes_from_outside, [*PLATFORM_PACKAGES, "rclpy"]))
    # They are built against this NumPy, even if an earlier set-up put a later release of it in the venv.
    if modules and find_spec("numpy"):
        modules.append("numpy")
    return {module: evaluate(module, f"getattr({module}, '__version__', '')") for module in modules}


def requirements(provided: Mapping[str, str], extra: str = "") -> list[str]:
    if extra:
        return [f"--editable={ROOT}[{extra}]"]
    missing = [package for module, package in PLATFORM_PACKAGES.items() if module not in provided]
    wheels = [] if "rclpy" in provided else [f"--requirement={ROS_WHEELS}"]
    return [*missing, *wheels, f"--requirement={TOOLS}", f"--editable={ROOT}"]


def constraints(provided: Mapping[str, str]) -> list[str]:
    """With these, pip fails rather than hide what is provided."""
    # Without the local part, such as +cu126, which NVIDIA's module and metadata spell differently.
    held = [
        f"{name}=={provided[name].partition('+')[0]}" for name in ("torch", "torchvision") if name in provided
    ]
    if "numpy" in provided:
        held.append(
            f"numpy=={provided['numpy'].partition('.')[0]}.*"
        )  # binary modules need its major version
    if "rclpy" in provided:
        held.append("pytest<8")  # later ones reject the plugins of launch_testing
    return held


def pip_install(*arguments: str) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *arguments]).returncode:
        sys.exit("make setup: pip failed; see its message above, and docs/install.md")


def fingerprint() -> str:
    files = (Path(__file__), ROOT / "setup.py", TOOLS, ROS_WHEELS)
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def main(extra: str = "") -> None:
    """With the name of one of the package's extras, it adds that."""
    stamp = VENV / f"glass_{extra or 'setup'}.stamp"
    has_wheels = find_spec("ros_wheels_bootstrapper") is not None
    if has_wheels and comes_from_outside("rclpy") and not comes_from_outside("ros_wheels_bootstrapper"):
        sys.exit(
            f"make setup: {VENV} holds ROS wheels, which clash with the sourced ROS; delete it and retry"
        )
    if stamp.is_file() and stamp.read_text() == fingerprint():
        if find_spec("rclpy") is None:
            sys.exit(f"make setup: {VENV} was made with ROS sourced; source it again")
        return
    provided = provided_versions()
    kept = ", ".join(f"{module} {version}".strip() for module, version in provided.items())
    what = f"the extra `{extra}`" if extra else "the package"
    print(f"Installing {what} into {VENV}, which can take minutes. Already there: {kept or 'nothing'}")
    pip_install("pip>=23")  # older ones let the system's setuptools into isolated builds
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        print(*constraints(provided), sep="\n", file=file, flush=True)
        pip_install(f"--constraint={file.name}", *requirements(provided, extra))
    if extra in WITHOUT_DEPENDENCIES:
        pip_install("--no-deps", WITHOUT_DEPENDENCIES[extra])
    evaluate("cv2, rclpy, timm", "'ok'")
    stamp.write_text(fingerprint())


if __name__ == "__main__":
    main(*sys.argv[1:])
