description: MMSE combining against selection and averaging, with random directions from three priors.
source: Chachlakis 2021, Figures 4.9 and 4.10
notes:
  - When MUSIC finds too few sources its deepest minima are repeated. No run is dropped.
  - Random directions are often too close to resolve, and those runs dominate the RMSE.
  - Under the narrow priors the RMSE depends on the resolution at which MUSIC ranks its minima, 0.01 degrees here.
problem: {_target_: rbench.suites.coprime.study.problem, m: 2, n: 5, snr_db: 10, sources: 7}
grid:
  snapshots: [1, 10, 100, 1000, 10000]
  prior:
    values:
      wide: [-90, 90]
      lopsided: [-45, 30]
      normal: {low: -22.5, high: 22.5, mean: 0, std: 57.29577951308232}  # one radian
methods:
  selection: {_target_: rbench.suites.coprime.study.selection}
  averaging: {_target_: rbench.suites.coprime.study.averaging}
  mmse: {_target_: rbench.suites.coprime.study.mmse}
metrics:
  nmse: {_target_: rbench.suites.coprime.metrics.nmse, range: [0, null]}
  mse: {_target_: rbench.suites.coprime.metrics.squared_error, range: [0, null]}
  rmse: {_target_: rbench.suites.coprime.metrics.doa_error, aggregate: rms}
  unresolved: {_target_: rbench.suites.coprime.metrics.unresolved, range: [0, 1]}
references:
  selection_theory: &theory
    _target_: rbench.suites.coprime.study.closed_form
    metric: mse
    combiner: selection
    setting:
      m: ${problem.m}
      n: ${problem.n}
      positions: ${problem.positions}
      doas: ${problem.doas}
      sources: ${problem.sources}
      prior: ${problem.prior}
      snr_db: ${problem.snr_db}
    snapshots: ${problem.snapshots}
  averaging_theory: {<<: *theory, combiner: averaging}
  mmse_theory: {<<: *theory, combiner: mmse}
baseline: averaging
realizations: 1000
paper_realizations: 4000
labels:
  selection: Selection
  averaging: Averaging
  mmse: MMSE
  selection_theory: Selection, theory
  averaging_theory: Averaging, theory
  mmse_theory: MMSE, theory
  snapshots: Snapshots
  wide: U(-90, 90)
  lopsided: U(-45, 30)
  normal: TN(-22.5, 22.5)
  nmse: NMSE of Z
  mse: MSE of Z
  rmse: RMSE (degrees)
  unresolved: Share of runs short of sources
figures:
  matrix: {y: nmse, x: snapshots, log: [x, y], caption: Normalised error of the coarray matrix (Figure 4.9).}
  theory: {y: mse, x: snapshots, log: [x, y], size: [7.16, 3.2], caption: "Simulated and closed-form errors, averaged over the prior."}
  doa:
    y: [rmse, unresolved]
    x: snapshots
    facet: [metric, prior]
    log: x
    caption: MUSIC's RMSE (Figure 4.10), and how often it finds too few sources.
claims:
  - {text: MMSE has the lowest NMSE for every prior and sample size., method: mmse, below: [selection, averaging]}
  - {text: Selection has the highest NMSE., method: selection, above: [averaging, mmse]}
  - text: MMSE has the lowest RMSE for every prior and sample size.
    metric: rmse
    method: mmse
    below: [selection, averaging]
  - {text: MMSE attains the error that it is designed for., metric: mse, method: mmse, matches: mmse_theory}
  - {text: MMSE's lead in NMSE shrinks as snapshots are added., method: averaging, minus: mmse, falls: snapshots}
  - text: Its lead is wider for the narrower of the uniform priors.
    method: averaging
    minus: mmse
    where: {prior: lopsided}
    above: {where: {prior: wide}}
