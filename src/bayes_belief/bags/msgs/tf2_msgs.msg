# The layout of ros2/geometry2.
===
MSG: tf2_msgs/TFMessage
geometry_msgs/TransformStamped[] transforms
