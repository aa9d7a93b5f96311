from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

PACKAGE = "glass_perception"
MANIFEST = ElementTree.parse("package.xml")


def shared(folder: str) -> tuple[str, list[str]]:
    files = sorted(str(path) for path in Path(folder).glob("*") if path.is_file())
    return f"share/{PACKAGE}/{folder}", files


setup(
    name=PACKAGE,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={PACKAGE: ["weights/*", "assets/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        shared("launch"),
        shared("config"),
        shared("config/recipes"),
    ],
    # torch, torchvision and OpenCV are left out, so that pip never replaces a Jetson's own builds.
    install_requires=[
        "huggingface_hub",
        "numpy>=1.21",
        "onnx",
        "openvino",
        "pillow>=9.1",
        "pyyaml",
        "rosbags>=0.11",
        "safetensors",
        "timm>=1.0.22",
        "tqdm",
    ],
    extras_require={
        "benchmark": ["onnxruntime", "segmentation_models_pytorch"],
        "evaluation": ["matplotlib>=3.7", "scikit-image", "scikit-learn"],  # see docs/evaluation.md
        "simulation": ["mitsuba>=3.7,<4", "numba>=0.59"],
        "test": ["pytest"],  # without it, `colcon test` runs no test and reports success
        "training": ["tensorboard"],
    },
    entry_points={
        "console_scripts": [
            f"glass = {PACKAGE}.cli.main:main",
            f"glass_detector = {PACKAGE}.ros.main:main",
        ]
    },
)
