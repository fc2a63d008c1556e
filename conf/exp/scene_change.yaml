description: Detecting a change of scene in a video with salt-and-pepper noise on some frames.
source: Chachlakis 2021, Figures 2.35 and 2.36
notes:
  - The data are those at problem.path, by default twoPositionPTZCam of CDnet 2014. The thesis does not say which frames it keeps.
  - Unless problem.changes gives them, the true changes are the cuts found in the clean video. Check them in the figures.
  - The SSCD methods are oracles, as each one's drift c is tuned on the clean video and its true changes.
  - No method can report a change in the first 20 frames, nor SSCD within 20 frames of an alarm.

problem:
  _target_: rbench.suites.tucker.applications.scenes.problem
  path: {_call_: rbench.datasets.fetch, name: cdnet_ptz}
  size: [85, 143]
  frames: 202
  frame_probability: 0.1
vars:
  ranks: [2, 2, 1]
  history: 20

grid: {pixel_probability: [0, 0.01, 0.02, 0.05, 0.1]}

methods:
  dl1tucker:
    _target_: rbench.suites.tucker.applications.scenes.dl1tucker
    ranks: ${vars.ranks}
    batch: ${vars.history}
    memory: 10
    window: 5
    threshold_scale: 0.88
  sscd: &sscd
    _target_: rbench.suites.tucker.applications.scenes.sscd
    oracle: true
    history: ${vars.history}
    ranks: 2
  hooi_sscd: {<<: *sscd, model: hooi, ranks: "${vars.ranks}"}
  l1hooi_sscd: {<<: *sscd, model: l1hooi, ranks: "${vars.ranks}"}
  dta_sscd: {<<: *sscd, model: dta, ranks: "${vars.ranks}"}

metrics:
  accuracy: {_target_: rbench.suites.tucker.applications.scenes.accuracy, better: higher, range: [0, 1]}
  false_alarms: {_target_: rbench.suites.tucker.applications.scenes.false_alarms, range: [0, null]}
  missed: {_target_: rbench.suites.tucker.applications.scenes.missed, range: [0, null]}
  alarms: &each_frame
    _target_: rbench.suites.tucker.applications.scenes.alarms
    dims: [t]
    coords: {t: {start: 1, step: 1}}
    better: none
  changes: {<<: *each_frame, _target_: rbench.suites.tucker.applications.scenes.true_changes}

examples:
  scenes:
    _target_: rbench.suites.tucker.applications.scenes.scene_pictures
    dims: [shown, row, column, colour]
    coords: {shown: [before the change, after it, corrupted]}

baseline: sscd
realizations: 12
paper_realizations: 250

labels:
  dl1tucker: D-L1-Tucker
  sscd: SSCD
  hooi_sscd: HOOI + SSCD
  l1hooi_sscd: L1-HOOI + SSCD
  dta_sscd: DTA + SSCD
  pixel_probability: Pixel corruption
  accuracy: Accuracy
  false_alarms: False alarms
  missed: Missed changes
  alarms: Frequency of an alarm
  changes: True change
  t: Frame
  shown: Frame

figures:
  accuracy: {y: accuracy, x: pixel_probability, caption: Accuracy against the probability of pixel corruption (Figure 2.36).}
  alarms: {kind: heatmap, value: alarms, x: t, y: pixel_probability, caption: Where the alarms fall.}
  changes: {kind: heatmap, value: changes, x: t, y: pixel_probability, methods: [dl1tucker], titles: none, caption: The true changes.}
  scenes:
    kind: image
    value: scenes
    methods: [dl1tucker]
    where: {pixel_probability: last}
    facet: [estimator, shown]
    caption: The first change, and a corrupted frame (Figure 2.35).

claims:
  - &perfect  # without noise all realizations are alike, so a mean count below 1 is 0
    text: On the clean first video, D-L1-Tucker and the tensor forms of SSCD find the change.
    given: &first {problem.path.name: cdnet_ptz}
    metric: missed
    method: [dl1tucker, hooi_sscd, l1hooi_sscd, dta_sscd]
    where: {pixel_probability: 0}
    below: 1
  - {<<: *perfect, text: They raise no false alarm., metric: false_alarms}
  - {text: Plain SSCD makes some error., given: *first, method: sscd, where: {pixel_probability: 0}, below: 1}
  - text: Noise affects plain SSCD the most.
    given: *first
    method: sscd
    where: {pixel_probability: last}
    below: [hooi_sscd, l1hooi_sscd, dta_sscd]
  - text: L1-HOOI + SSCD resists it better than HOOI + SSCD and DTA + SSCD.
    given: *first
    method: l1hooi_sscd
    where: {pixel_probability: last}
    above: [hooi_sscd, dta_sscd]
  - text: D-L1-Tucker is the best throughout.
    given: *first
    method: dl1tucker
    at_least: &rest [sscd, hooi_sscd, l1hooi_sscd, dta_sscd]
  - text: On the second video, jitter and noise do not mislead D-L1-Tucker (read as under one false alarm a run).
    given: {problem.path.name: cdnet_badminton}
    metric: false_alarms
    method: dl1tucker
    below: 1
  - {text: "On the third video, D-L1-Tucker is the best throughout.", given: {problem.path.name: cdnet_zoom}, method: dl1tucker, at_least: *rest}
