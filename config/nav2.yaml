# Glass for Nav2. Merge these sections into your parameter file; docs/nav2.md gives the reason for each value.
# Keep your own layers and sources, and put glass_layer after them and before the inflation layer.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, glass_layer, inflation_layer]
      glass_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0
        observation_sources: glass_points glass_scan
        glass_points:
          topic: /glass/points
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 5.0
          expected_update_rate: 1.0
        glass_scan:
          topic: /glass/scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 4.5

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, glass_layer, inflation_layer]
      glass_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0
        observation_sources: glass_points glass_scan
        glass_points:
          topic: /glass/points
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 3.2
          expected_update_rate: 1.0
        glass_scan:
          topic: /glass/clearing
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 3.0

collision_monitor:
  ros__parameters:
    polygons: [FootprintApproach]
    FootprintApproach:
      type: polygon
      action_type: approach
      footprint_topic: /local_costmap/published_footprint
      time_before_collision: 1.2
      simulation_time_step: 0.1
    observation_sources: [scan, glass_points]
    glass_points:
      type: pointcloud
      topic: /glass/points
      min_height: -100.0
      max_height: 100.0
      source_timeout: 1.0
