# A gate between apriltag_ros and Nav2's docking server: it publishes the estimated pose of tag 7.
# On Nav2's dock plugin, set `use_external_detection_pose: true`, `filter_coef: 0.0` and
# `external_detection_rotation_pitch: 1.57`, where Nav2's default file has -1.57. See docs/docking.md.
/**:
  ros__parameters:
    beliefs:
      dock:
        kind: marker
        ids: [7]
        family: tag36h11            # tag 7 of any other family is not the dock
        release_after: 2.0          # longer than Nav2's external_detection_timeout of 1 s
    sources:
      camera:
        belief: dock
        topic: detections
        timeout: 2.0                # also longer, in case the detector stalls
        forward:
          topic: detected_dock_pose
          id: 7
          tf_frame: "tag36h11:7"    # remove this line if your detector's messages carry poses
