# The layouts of UbiquityRobotics/fiducials.
===
MSG: fiducial_msgs/FiducialTransformArray
std_msgs/Header header
int32 image_seq
FiducialTransform[] transforms
===
MSG: fiducial_msgs/FiducialTransform
int32 fiducial_id
geometry_msgs/Transform transform
float64 image_error
float64 object_error
float64 fiducial_area
===
MSG: fiducial_msgs/FiducialArray
std_msgs/Header header
int32 image_seq
Fiducial[] fiducials
===
MSG: fiducial_msgs/Fiducial
int32 fiducial_id
int32 direction
float64 x0
float64 y0
float64 x1
float64 y1
float64 x2
float64 y2
float64 x3
float64 y3
