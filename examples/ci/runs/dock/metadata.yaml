rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 20300000003
  files:
  - duration:
      nanoseconds: 20300000003
    message_count: 689
    path: dock.mcap
    starting_time:
      nanoseconds_since_epoch: 100000001
  message_count: 689
  relative_file_paths:
  - dock.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 100000001
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 204
    topic_metadata:
      name: /tags
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Path
      type_description_hash: 
        RIHS01_1957a5bb3cee5da65c4e52e52b65a93df227efce4c20f8458b36e73066ca334b
  - message_count: 39
    topic_metadata:
      name: /loop_candidates
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PointStamped
      type_description_hash: 
        RIHS01_4c0296af86e01e562e9e0405d138a01537247580076c58ea38d7923ac1045897
  - message_count: 39
    topic_metadata:
      name: /loop_checks
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PointStamped
      type_description_hash: 
        RIHS01_4c0296af86e01e562e9e0405d138a01537247580076c58ea38d7923ac1045897
  - message_count: 203
    topic_metadata:
      name: /dock_prior
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64
      type_description_hash: 
        RIHS01_705ba9c3d1a09df43737eb67095534de36fd426c0587779bda2bc51fe790182a
  - message_count: 204
    topic_metadata:
      name: /clock
      offered_qos_profiles: ''
      serialization_format: cdr
      type: rosgraph_msgs/msg/Clock
      type_description_hash: 
        RIHS01_692f7a66e93a3c83e71765d033b60349ba68023a8c689a79e48078bcb5c58564
  version: 8
