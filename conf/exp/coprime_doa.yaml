description: DoA error of MMSE, selection and averaging combining on three scenes, with the Cramer-Rao bound.
source: Chachlakis 2021, Figure 4.11
notes:
  - When MUSIC finds too few sources its deepest minima are repeated. No run is dropped.
  - The bound is for unbiased estimators that know no prior.
problem: {_target_: rbench.suites.coprime.study.problem, m: 3, n: 5}
grid:
  snapshots: [10, 100, 1000, 10000]
  snr_db: [0, 8]
  scene:
    values: [theta1, theta2, theta3]
    zip:
      doas:
        - [-79, -55, -43, -25, -15, -6, 7, 21, 34, 54, 63]
        - [-44, -38, -27, -12, -3, 6, 17, 24, 31, 37, 44]
        - [-44, -37, -31, -23, -15, -8, -2, 4, 17, 22, 29]
      prior: [[-90, 90], [-45, 45], [-45, 30]]
methods:
  selection: {_target_: rbench.suites.coprime.study.selection}
  averaging: {_target_: rbench.suites.coprime.study.averaging}
  mmse: {_target_: rbench.suites.coprime.study.mmse}
metrics:
  rmse: {_target_: rbench.suites.coprime.metrics.doa_error, aggregate: rms}
  unresolved: {_target_: rbench.suites.coprime.metrics.unresolved, range: [0, 1]}
references:
  crlb:
    _target_: rbench.suites.coprime.study.least_rmse
    metric: rmse
    setting:
      m: ${problem.m}
      n: ${problem.n}
      positions: ${problem.positions}
      doas: ${problem.doas}
      sources: ${problem.sources}
      prior: ${problem.prior}
      snr_db: ${problem.snr_db}
    snapshots: ${problem.snapshots}
baseline: averaging
realizations: 1000
paper_realizations: 4000
labels:
  selection: Selection
  averaging: Averaging
  mmse: MMSE
  crlb: CRLB
  snapshots: Snapshots
  snr_db: SNR (dB)
  theta1: Theta 1
  theta2: Theta 2
  theta3: Theta 3
  rmse: RMSE (degrees)
  unresolved: Share of runs short of sources
figures:
  doa: {y: rmse, x: snapshots, facet: [snr_db, scene], log: [x, y], caption: MUSIC's RMSE (Figure 4.11).}
  unresolved: {y: unresolved, x: snapshots, facet: [snr_db, scene], log: x, caption: How often MUSIC finds too few sources.}
claims:
  - text: On Theta 1, MMSE clearly outperforms the others up to 100 snapshots.
    method: mmse
    where: {scene: theta1, snapshots: {max: 100}}
    below: [selection, averaging]
  - text: On Theta 1, MMSE and averaging are almost identical (read as within 5%) from 1000 snapshots on.
    method: mmse
    where: {scene: theta1, snapshots: {min: 1000}}
    about: averaging
  - text: On Theta 1, both beat selection from 1000 snapshots on.
    method: [averaging, mmse]
    where: {scene: theta1, snapshots: {min: 1000}}
    below: selection
  - text: On Theta 2 and Theta 3, MMSE is the best throughout.
    method: mmse
    where: {scene: [theta2, theta3]}
    below: [selection, averaging]
