# The defaults. Copy this file, edit it, and launch with params_file:=your_copy.yaml
/**/glass_detector:  # in any namespace
  ros__parameters:
    model: default
    device: auto
    threads: 0
    max_rate: 0.0
    threshold: 0.5
    input_timeout: 2.0
    autostart: true

    obstacles: true
    vehicle: ground
    floor_height: 0.0
    nearest_range: 0.5
    max_range: 8.0
    grid_resolution: 0.05
    stop_when_blind: true
    pass_through_frame: map
    odom_frame: odom
    base_frame: base_link
    depth_aligned: false
    glass_only: false
    autopilot_timeout: 0.5

    # Lists are empty by default. These are examples; ROS wants a decimal point in every number of a list.
    # height_band: [0.05, 1.5]
    # pass_through: [4.0, -1.0, 4.6, 1.0]
    # camera_mount: [0.1, 0.0, 0.5, 0.0, 0.0, 0.0]
    # depth_mount: [0.1, 0.02, 0.5, 0.0, 0.0, 0.0]
    # lidar_mount: [0.0, 0.0, 0.2, 0.0, 0.0, 0.0]
