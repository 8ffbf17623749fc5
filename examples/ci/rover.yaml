# The configuration under test: the live node would use the same file.
/**:
  ros__parameters:
    use_sim_time: true
    beliefs:
      tag:
        kind: marker
        ids: [7]  # the dock's tag
        prior: 0.01
        prior_topic: dock_prior  # the rover publishes 0.01 in the corridor and 0.5 near the dock
      loop:
        kind: loop_closure
        prior: 0.01
    sources:
      camera:
        belief: tag
        topic: tags
        fields: {id: "poses[].header.frame_id", pose: "poses[].pose"}
        detection_rate: 0.8
        false_alarm_rate: 0.1
        forward: {topic: dock_pose, id: 7}
      place:
        belief: loop
        topic: loop_candidates
        fields: {query: point.x, match: point.y}
        detection_rate: 0.9
        false_alarm_rate: 0.02
        run: {window: 3}  # a match further than this from a run's prediction does not join it
      icp:
        belief: loop
        topic: loop_checks
        fields: {query: point.x, match: point.y, passed: point.z}
        detection_rate: 0.95
        false_alarm_rate: 0.01
