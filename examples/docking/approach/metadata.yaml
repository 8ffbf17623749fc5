rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 19963333376
  files:
  - duration:
      nanoseconds: 19963333376
    message_count: 601
    path: approach.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 601
  relative_file_paths:
  - approach.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /tf_static
      offered_qos_profiles: ''
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: 
        RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 300
    topic_metadata:
      name: /odom
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: 
        RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 300
    topic_metadata:
      name: /aruco_detections
      offered_qos_profiles: ''
      serialization_format: cdr
      type: aruco_opencv_msgs/msg/ArucoDetection
      type_description_hash: 
        RIHS01_4932ea28a112a7aff8ae8d36c0d5132913f1d4292b669a1addb38316e15384f8
  version: 8
