# The layouts of leggedrobotics/darknet_ros, on its foxy branch. In ROS 1, `class_id` is named `Class`.
===
MSG: darknet_ros_msgs/BoundingBoxes
std_msgs/Header header
std_msgs/Header image_header
BoundingBox[] bounding_boxes
===
MSG: darknet_ros_msgs/BoundingBox
float64 probability
int64 xmin
int64 ymin
int64 xmax
int64 ymax
int16 id
string class_id
