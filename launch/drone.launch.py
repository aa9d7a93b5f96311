"""Feeds glass to PX4's or ArduPilot's collision avoidance, through a mavros that is started elsewhere."""

from pathlib import Path

from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource


def actions(context: LaunchContext) -> list[Action]:
    mavros = "/" + context.launch_configurations["mavros"].strip("/")
    defaults = {
        "odom": f"{mavros}/local_position/odom",
        "autopilot_scan": f"{mavros}/obstacle/send",
        "rviz_frame": "map",
    }
    arguments = {name: context.launch_configurations.get(name) or value for name, value in defaults.items()}
    detect = PythonLaunchDescriptionSource(str(Path(__file__).with_name("detect.launch.py")))
    return [IncludeLaunchDescription(detect, launch_arguments=[*arguments.items(), ("vehicle", "drone")])]


def generate_launch_description() -> LaunchDescription:
    description = "The namespace of mavros. All the arguments of detect.launch.py apply too."
    mavros = DeclareLaunchArgument("mavros", default_value="mavros", description=description)
    return LaunchDescription([mavros, OpaqueFunction(function=actions)])
