# A rover with an AprilTag detector and a place recogniser. The node and every command read this file.
# docs/settings.md lists every key. `bayes-belief init BAG` generates such a file for your topics.
/**:
  ros__parameters:
    beliefs:
      tag:                          # is tag N in view now?
        kind: marker
        ids: [7]                    # publishes ~/tag/id_7/probability and ~/tag/id_7/confirmed
        prior: 0.05                 # the fraction of the time that a given tag is in view
        memory: 8.0                 # time constant of the decay towards the prior, in seconds
        confirm_threshold: 0.95
        release_threshold: 0.2
        release_after: 1.0          # seconds below release_threshold before a release
      loop:                         # is query:match a true loop closure?
        kind: loop_closure
        prior: 0.01
    sources:
      camera:
        belief: tag
        topic: detections           # a known type, such as apriltag_ros's, needs no `fields`
        detection_rate: 0.8         # P(hit | tag in view); `bayes-belief calibrate` estimates it
        false_alarm_rate: 0.1       # P(hit | tag not in view)
      place:
        belief: loop
        topic: loop_candidates
        fields: {query: query, match: match}   # field paths in your own message type
        detection_rate: 0.9
        false_alarm_rate: 0.02
      icp:
        belief: loop
        topic: loop_checks
        fields: {query: keyframe0_id, match: keyframe1_id, passed: success}   # `passed` makes it a check
        detection_rate: 0.95
        false_alarm_rate: 0.01
