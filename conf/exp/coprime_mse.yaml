description: Selection against averaging on a coprime array, with their closed-form errors.
source: Chachlakis 2021, Figures 4.2, 4.4 and 4.5
notes:
  - When MUSIC finds too few sources its deepest minima are repeated. No run is dropped.
  - The source at 86 degrees often aliases to the other end, which shifts the pairing and dominates the RMSE.
problem: {_target_: rbench.suites.coprime.study.problem, m: 2, n: 3, doas: [-60, -28, -4, 5, 18, 34, 86], snr_db: 10}
grid:
  snapshots: range(20, 141, 10)
methods:
  selection: {_target_: rbench.suites.coprime.study.selection}
  averaging: {_target_: rbench.suites.coprime.study.averaging}
metrics:
  mse: {_target_: rbench.suites.coprime.metrics.squared_error, range: [0, null]}
  sse: {_target_: rbench.suites.coprime.metrics.nsse, range: [0, 1]}
  sse_signed: {_target_: rbench.suites.coprime.metrics.nsse, order: signed, range: [0, 1]}
  rmse: {_target_: rbench.suites.coprime.metrics.doa_error, aggregate: rms}
  median_error: {_target_: rbench.suites.coprime.metrics.doa_error, aggregate: median}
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
baseline: selection
realizations: 2000
paper_realizations: 10000
labels:
  selection: Selection
  averaging: Averaging
  selection_theory: Selection, theory
  averaging_theory: Averaging, theory
  snapshots: Snapshots
  sources: Sources
  mse: MSE of Z
  sse: Subspace error
  sse_signed: Subspace error, signed order
  rmse: RMSE (degrees)
  median_error: Median error (degrees)
  unresolved: Share of runs short of sources
figures:
  matrix: {y: mse, x: snapshots, caption: Simulated and closed-form errors (Figure 4.2).}
  subspace:
    y: [sse, sse_signed]
    x: snapshots
    caption: Subspace error by singular values (Figure 4.4), and by signed eigenvalues.
  doa:
    y: [rmse, median_error, unresolved]
    x: snapshots
    caption: MUSIC's RMSE (Figure 4.5), its median error, and how often it finds too few sources.
claims:
  - {text: Selection's closed form matches simulation., method: selection, matches: selection_theory}
  - {text: Averaging's closed form matches simulation., method: averaging, matches: averaging_theory}
  - {text: Both errors fall with the number of snapshots., falls: snapshots}
  - {text: Averaging has the lower MSE throughout., method: averaging, below: selection}
  - {text: Averaging has the lower subspace error throughout., metric: sse, method: averaging, below: selection}
  - {text: Averaging has the lower RMSE throughout., metric: rmse, method: averaging, below: selection}
  - text: The gap in subspace error is largest at the fewest snapshots.
    metric: sse
    method: selection
    minus: averaging
    where: {snapshots: {min: 30}}
    below: {where: {snapshots: 20}}
