"""Process settings that let large images cross between processes quickly and whole."""

import os
import shutil
from collections.abc import MutableMapping
from pathlib import Path

from glass_perception.config_folder import find_config

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
WORKING_DIRECTORY_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
SHARED_MEMORY = Path("/dev/shm")
MEBIBYTE = 2**20
# Several times the profile's segment: a container's whole /dev/shm is 64 MB by default.
SHARED_MEMORY_NEEDED = 256 * MEBIBYTE


def shared_memory_profile() -> Path:
    """The shipped Fast DDS profile."""
    return find_config("shared_memory.xml") or Path("config/shared_memory.xml")


def profile_variable() -> str:
    """Fast DDS 3 renamed the variable, and complains about the old name."""
    renamed = os.environ.get("ROS_DISTRO", "jazzy") > "jazzy"
    return PROFILE_VARIABLES[renamed]


def loss_advice() -> str:
    return f"start the camera with {profile_variable()}={shared_memory_profile()}"


def use_shared_memory_profile(environment: MutableMapping[str, str]) -> None:
    """Select our profile, unless the user has made a choice or shared memory is scarce."""
    chosen = any(name in environment for name in PROFILE_VARIABLES)
    chosen |= any(Path(name).exists() for name in WORKING_DIRECTORY_PROFILES)
    has_room = SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).free >= SHARED_MEMORY_NEEDED
    if has_room and not chosen and (profile := shared_memory_profile()).is_file():
        environment[profile_variable()] = str(profile)
