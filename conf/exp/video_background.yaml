description: Separating background and foreground in a video whose scene changes.
source: Chachlakis 2021, Figures 2.31-2.33
notes:
  - >-
    The data are those at problem.path, by default the clips Walk1 and EnterExitCrossingPaths1cor of the EC Funded
    CAVIAR project/IST 2001 37540. The thesis does not name its two CAVIAR clips.
  - A scene's true background is taken to be each pixel's median over time. Realizations differ by where they start.
  - The growing batches start each fit from the last one. LRUT is reconstructed from the thesis's description.
requires: [av]

problem:
  _target_: rbench.suites.tucker.applications.background.problem
  path: {_call_: rbench.datasets.fetch, name: caviar}
  size: [173, 231]
  frames: 100
vars:
  rank: 3
  shown: [75, 150]

methods:
  dl1tucker: &ours
    _target_: rbench.suites.tucker.applications.background.dl1tucker
    rank: ${vars.rank}
    batch: 5
    memory: 10
    window: 20
  dl1tucker_redone: {<<: *ours, redo: true}
  adaptive_mean: {_target_: rbench.suites.tucker.applications.background.adaptive_mean, forgetting: 0.95}
  dta_long: {_target_: rbench.suites.tucker.applications.background.dta, rank: "${vars.rank}", forgetting: 0.95}
  dta_short: {_target_: rbench.suites.tucker.applications.background.dta, rank: "${vars.rank}", forgetting: 0.7}
  lrut: {_target_: rbench.suites.tucker.applications.background.lrut, rank: "${vars.rank}"}
  ostd: {_target_: rbench.suites.tucker.applications.background.ostd}
  hooi: {_target_: rbench.suites.tucker.applications.background.growing_batch, rank: "${vars.rank}"}
  l1hooi: {_target_: rbench.suites.tucker.applications.background.growing_batch, rank: "${vars.rank}", solver: fixed_point}

metrics:
  psnr:
    _target_: rbench.suites.tucker.applications.background.psnr
    dims: [t]
    coords: {t: {start: 1, step: 1}}
    better: higher

examples:
  frame: &picture
    _target_: rbench.suites.tucker.applications.background.picture
    part: frame
    at: ${vars.shown}
    dims: [shown, row, column]
    coords: {shown: "${vars.shown}"}
  background: {<<: *picture, part: background}
  foreground: {<<: *picture, part: foreground}

baseline: adaptive_mean
realizations: 6
paper_realizations: 6  # the thesis has one run, which would give no intervals

labels:
  dl1tucker: D-L1-Tucker
  dl1tucker_redone: D-L1-Tucker, redone
  adaptive_mean: Adaptive mean
  dta_long: DTA, λ = 0.95
  dta_short: DTA, λ = 0.7
  lrut: LRUT
  ostd: OSTD
  hooi: HOOI
  l1hooi: L1-HOOI
  psnr: PSNR (dB)
  t: Frame
  shown: Frame

figures:
  psnr: {y: psnr, x: t, size: [7.16, 3.2], caption: PSNR of the background (Figure 2.33).}
  frames: {kind: image, value: frame, methods: [dl1tucker], caption: The frames as every method gets them.}
  backgrounds:
    kind: image
    value: background
    methods: &drawn [adaptive_mean, dta_long, dta_short, lrut, ostd, hooi, l1hooi, dl1tucker]
    caption: The backgrounds (Figures 2.31 and 2.32).
  foregrounds: {kind: image, value: foreground, methods: *drawn, caption: The foregrounds (Figures 2.31 and 2.32).}

claims:
  - text: D-L1-Tucker has the highest PSNR from about frame 25 until the scene changes.
    given: &caviar {problem.path.name: caviar, problem.frames: 100}
    method: dl1tucker
    where: {t: {min: 25, max: 100}}
    over: mean
    above: &rest [adaptive_mean, dta_long, dta_short, lrut, ostd, hooi, l1hooi]
  - text: Every method's PSNR drops when the scene changes.
    given: *caviar
    method: [dl1tucker, adaptive_mean, dta_long, dta_short, lrut, ostd, hooi, l1hooi]
    where: {t: 101}
    below: {where: {t: 100}}
  - text: The adaptive mean and DTA recover sooner than HOOI, L1-HOOI, LRUT and OSTD.
    given: *caviar
    method: [adaptive_mean, dta_long]
    where: {t: 150}
    above: [hooi, l1hooi, lrut, ostd]
  - {text: DTA adapts sooner with λ = 0.7., given: *caviar, method: dta_short, where: {t: 110}, above: dta_long}
  - text: Once it has seen 20 frames of the new scene, D-L1-Tucker has the highest PSNR.
    given: *caviar
    method: dl1tucker
    where: {t: {min: 120}}
    over: mean
    above: *rest
  - text: Redoing the ambiguous frames after the reset recovers their background (read as a gain of 6 dB).
    given: *caviar
    method: dl1tucker_redone
    where: {t: {min: 101, max: 119}}
    over: mean
    above: dl1tucker
    by: 6
