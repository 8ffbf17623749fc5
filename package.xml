<?xml version="1.0"?>
<package format="3">
  <name>bayes_belief</name>
  <version>0.3.0</version>
  <description>Turns marker detections and loop-closure candidates into probabilities, live or from bags</description>
  <maintainer email="maintainers@example.org">The bayes_belief maintainers</maintainer>
  <license>Apache-2.0</license>
  <license>MIT</license>  <!-- replay/report/uplot.min.js -->

  <exec_depend>rclpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rosidl_parser</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <!-- For the other commands. Those that read bags also need rosbags, which only pip has. -->
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>

  <!-- For lab.launch.py: BAYES_BELIEF_LAB=1 rosdep install ... -->
  <exec_depend condition="$BAYES_BELIEF_LAB == 1">ros_gz_bridge</exec_depend>
  <exec_depend condition="$BAYES_BELIEF_LAB == 1">ros_gz_sim</exec_depend>
  <exec_depend condition="$BAYES_BELIEF_LAB == 1">rviz2</exec_depend>
  <exec_depend condition="$BAYES_BELIEF_LAB == 1">tf2_ros</exec_depend>

  <test_depend>launch_testing</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
