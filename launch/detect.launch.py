"""Starts the glass detector and, if asked, RViz."""

from pathlib import Path

from launch.action import Action
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

# An empty default leaves the parameter to params_file, or to the node.
ARGUMENTS = {
    "image": ("image", "The camera's topic, raw or compressed."),
    "camera_info": ("", "The calibration's topic; by default the one beside the image."),
    "depth": ("", "A depth topic, raw or compressedDepth."),
    "scan": ("", "A 2D lidar's topic; by default scan."),
    "odom": ("", "An Odometry topic, to use instead of tf; by default odom, where tf has no pose."),
    "tf": ("", "The tf topic, for a robot whose tree is in a namespace; by default /tf."),
    "camera_mount": ("", "x,y,z,roll,pitch,yaw of the camera on the body, where tf does not have it."),
    "vehicle": ("", "ground or drone."),
    "glass_only": ("", "true lets a drone fly with no other range sensor."),
    "autopilot_scan": ("", "The topic for a drone's autopilot; by default glass/autopilot_scan."),
    "model": ("", "A model's name, or the path of a model file."),
    "device": ("", "auto, cpu, cuda[:N] or tensorrt[:N]."),
    "rviz": ("false", "Open RViz on the outputs."),
    "rviz_frame": ("odom", "RViz's fixed frame."),
    "namespace": ("", "The namespace of the node and its outputs."),
    "params_file": ("", "A YAML file of node parameters. Launch arguments win over it."),
    "use_sim_time": ("", "true takes the time from /clock."),
}


def given(context: LaunchContext, **types: type) -> list[dict[str, ParameterValue]]:
    """The named arguments as node parameters, less those that were left empty."""
    return [
        {name: ParameterValue(LaunchConfiguration(name), value_type=value_type)}
        for name, value_type in types.items()
        if context.launch_configurations[name]
    ]


def camera_mount(context: LaunchContext) -> list[dict[str, list[float]]]:
    """Read here, since launch refuses a list that mixes 0 with 0.5."""
    if not (text := context.launch_configurations["camera_mount"]):
        return []
    try:
        return [{"camera_mount": [float(word) for word in text.strip("[]").replace(",", " ").split()]}]
    except ValueError:
        raise ValueError(f"camera_mount must be x,y,z,roll,pitch,yaw, not {text}") from None


def remappings(context: LaunchContext) -> list[tuple[str, str]]:
    topics = {name: name for name in ("image", "camera_info", "depth", "scan", "odom")}
    topics["glass/autopilot_scan"] = "autopilot_scan"
    return [(topic, to) for topic, name in topics.items() if (to := context.launch_configurations[name])]


def tf_remappings(context: LaunchContext) -> list[tuple[str, str]]:
    tf = context.launch_configurations["tf"]
    return [("/tf", tf), ("/tf_static", f"{tf}_static")] if tf else []


def params_files(context: LaunchContext) -> list[Path]:
    if not (name := context.launch_configurations["params_file"]):
        return []
    path = Path(name).expanduser()
    if not path.is_file():  # launch would only warn, and run with the defaults
        raise FileNotFoundError(f"params_file {path} does not exist")
    return [path]


def nodes(context: LaunchContext) -> list[Action]:
    detector = Node(
        package="glass_perception",
        executable="glass_detector",
        name="glass_detector",
        namespace=LaunchConfiguration("namespace"),
        remappings=remappings(context) + tf_remappings(context),
        parameters=[
            *params_files(context),
            *given(context, model=str, device=str, vehicle=str, glass_only=bool, use_sim_time=bool),
            *camera_mount(context),
        ],
        output="screen",
    )
    rviz = Node(
        condition=IfCondition(LaunchConfiguration("rviz")),
        package="rviz2",
        executable="rviz2",
        namespace=LaunchConfiguration("namespace"),
        remappings=tf_remappings(context),
        arguments=[
            "-d",
            PathJoinSubstitution([FindPackageShare("glass_perception"), "config", "glass.rviz"]),
            "-f",
            LaunchConfiguration("rviz_frame"),
        ],
        parameters=given(context, use_sim_time=bool),
    )
    return [rviz, detector]  # a missing rviz2 ends the launch, and would orphan a detector started before it


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
