# A simulated rover passes two posters of tag 7 and then docks at the real one.
bag: runs/dock
config: rover.yaml
expect:
  # Requirements, which must hold for any tuning.
  - {belief: tag, hypothesis: 7, confirmed_by: 13}
  - {belief: tag, hypothesis: 7, confirmed_during: [13, 20]}  # a pillar briefly hides it
  - {belief: tag, hypothesis: 23, never_confirmed: true}  # a false alarm
  - {belief: loop, hypothesis: "120:12", at: 20, probability: 0.0224, within: 0.001}  # retracted
  - {source: camera, during: [0, 12], forwarded: 0}  # no poster's pose is forwarded
  - {source: camera, during: [13, 20], longest_gap: 1.5}
  - {source: camera, longest_gate_gap: 0.5}  # time behind the pillar does not count

  # The current behaviour. `bayes-belief test --update` rewrites these entries.
  - {belief: tag, only_confirmed: [7], recorded: true}
  - {belief: tag, hypothesis: 7, spans: [[12.3, end]], within: 0.25, recorded: true}
  - {belief: loop, only_confirmed: ["101:1", "103:3", "107:7", "109:9", "111:11", "112:12",
     "113:13", "114:14", "115:15", "117:17", "119:19", "120:12", "121:21", "122:22", "124:24",
     "125:25", "127:27", "129:29", "132:32", "133:33", "134:34", "135:35", "136:36", "137:37",
     "138:38", "139:39"], recorded: true}
  - {belief: loop, hypothesis: "120:12", spans: [[10.3, 12.3]], within: 0.25, recorded: true}
  - {source: camera, only_forwarded: [7], recorded: true}
  - {source: camera, hypothesis: 7, forwarded: [57, 61], longest_gap: 1.35, longest_gate_gap: 0.35,
     recorded: true}
  - {source: camera, hypothesis: 7, near: [-0.73, 0.0, 2.66], frame: camera_optical, within: 1.95,
     recorded: true}
