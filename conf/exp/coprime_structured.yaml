description: The structured coarray estimate against PSR and H-PSD-T, with the Cramer-Rao bound.
source: Chachlakis 2021, Figure 4.15
notes:
  - When MUSIC finds too few sources its deepest minima are repeated. No run is dropped.
  - PSR has the signal subspace of averaging, so their subspace and DoA curves coincide.
  - The thesis names only mu = 1.5 for H-PSD-T.
problem:
  _target_: rbench.suites.coprime.study.problem
  m: 3
  n: 5
  doas: [-75, -63, -51, -39, -27, -15, -3, 9, 21, 33, 45, 57, 69]
grid:
  snapshots: [150, 300, 450, 600]
  snr_db: [-4, 2]
methods:
  selection: {_target_: rbench.suites.coprime.study.selection}
  averaging: {_target_: rbench.suites.coprime.study.averaging}
  psr: {_target_: rbench.suites.coprime.study.psr}
  hpsdt: {_target_: rbench.suites.coprime.study.hpsdt, mu: 1.5}
  hpsdt_mu0: {_target_: rbench.suites.coprime.study.hpsdt, mu: 0}
  hpsdt_mu3: {_target_: rbench.suites.coprime.study.hpsdt, mu: 3}
  structured: {_target_: rbench.suites.coprime.study.structured}
metrics:
  rmse: {_target_: rbench.suites.coprime.metrics.doa_error, aggregate: rms}
  rmnse: {_target_: rbench.suites.coprime.metrics.nmse, root: true, aggregate: rms}
  rmnsse: {_target_: rbench.suites.coprime.metrics.nsse, root: true, aggregate: rms}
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
paper_realizations: 3000
labels:
  selection: Selection
  averaging: Averaging
  psr: PSR
  hpsdt: H-PSD-T, μ = 1.5
  hpsdt_mu0: H-PSD-T, μ = 0
  hpsdt_mu3: H-PSD-T, μ = 3
  structured: Structured
  crlb: CRLB
  snapshots: Snapshots
  snr_db: SNR (dB)
  rmse: RMSE (degrees)
  rmnse: RMNSE of Z
  rmnsse: RMN-SSE of the subspace
  unresolved: Share of runs short of sources
figures:
  errors:
    y: [rmnse, rmnsse, rmse]
    x: snapshots
    facet: [snr_db, metric]
    methods: [selection, averaging, psr, hpsdt, structured]
    caption: Errors of the matrix, its signal subspace and the directions (Figure 4.15).
  regularisation:
    y: [rmnse, rmnsse, rmse]
    x: snapshots
    facet: [snr_db, metric]
    methods: [hpsdt_mu0, hpsdt, hpsdt_mu3, structured]
    caption: The effect of μ on H-PSD-T.
  unresolved: {y: unresolved, x: snapshots, caption: How often MUSIC finds too few sources.}
claims:
  - {text: The structured estimate has the lowest RMNSE., metric: rmnse, method: structured, below: &rivals [selection, averaging, psr, hpsdt]}
  - {text: It has the lowest subspace error., metric: rmnsse, method: structured, below: *rivals}
  - {text: Its RMSE is lower than the others' by at least 0.3 degrees., method: structured, below: *rivals, by: 0.3}
  - {text: Its RMSE is lower than the others' by at most 2 degrees., method: structured, below: *rivals, by: [0, 2]}
  - {text: Its RMSE falls towards the CRLB as snapshots are added., method: structured, falls: snapshots}
  - text: H-PSD-T with mu = 1.5 is poor at -4 dB (read as a higher RMNSE than averaging's).
    metric: rmnse
    method: hpsdt
    where: {snr_db: -4}
    above: averaging
  - {text: It is good at 2 dB (read as a lower one)., metric: rmnse, method: hpsdt, where: {snr_db: 2}, below: averaging}
