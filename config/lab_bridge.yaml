# The topics that ros_gz_bridge relays for launch/lab.launch.py.
- {topic_name: /clock, direction: GZ_TO_ROS, ros_type_name: rosgraph_msgs/msg/Clock, gz_type_name: gz.msgs.Clock}
- {topic_name: /camera/image, direction: GZ_TO_ROS, ros_type_name: sensor_msgs/msg/Image, gz_type_name: gz.msgs.Image}
- {topic_name: /camera/camera_info, direction: GZ_TO_ROS, ros_type_name: sensor_msgs/msg/CameraInfo, gz_type_name: gz.msgs.CameraInfo}
- {topic_name: /odom, direction: GZ_TO_ROS, ros_type_name: nav_msgs/msg/Odometry, gz_type_name: gz.msgs.Odometry}
- {topic_name: /tf, direction: GZ_TO_ROS, ros_type_name: tf2_msgs/msg/TFMessage, gz_type_name: gz.msgs.Pose_V}
- {topic_name: /cmd_vel, direction: ROS_TO_GZ, ros_type_name: geometry_msgs/msg/Twist, gz_type_name: gz.msgs.Twist}
