description: Convergence of the structured coarray estimate.
source: Chachlakis 2021, Figure 4.13
notes:
  - Proposition 4.3 shows that the norms converge, not that the iterates do.
problem:
  _target_: rbench.suites.coprime.study.problem
  m: 2
  n: 3
  doas: [-43, -21, -10, 17, 29, 54]
  snr_db: 0
  snapshots: 50
methods:
  structured: {_target_: rbench.suites.coprime.study.structured_trace, iterations: 20}
metrics:
  norm:
    _target_: rbench.suites.coprime.metrics.step_norms
    better: none
    dims: [iteration, step]
    coords: {step: [toeplitz, semidefinite, corrected]}
  rise: {_target_: rbench.suites.coprime.metrics.largest_rise, better: none}
  nmse: {_target_: rbench.suites.coprime.metrics.step_nmse, dims: [iteration], range: [0, null]}
  rmse: {_target_: rbench.suites.coprime.metrics.step_doa_error, dims: [iteration], aggregate: rms}
baseline: structured
realizations: 1000
paper_realizations: 1000
labels:
  structured: Structured
  iteration: Iteration
  toeplitz: Q (Toeplitz)
  semidefinite: R (semidefinite)
  corrected: P (corrected)
  norm: Relative squared norm
  rise: Largest rise of the norm
  nmse: NMSE of Z
  rmse: RMSE (degrees)
figures:
  norms:
    y: norm
    x: iteration
    lines: [step]
    realization: 0
    caption: The squared norm after each step of Algorithm 4.1, on average and in one realization (Figure 4.13).
  errors: {y: [nmse, rmse], x: iteration, caption: The errors of the iterates.}
claims:
  - {text: No step raises the norm (Proposition 4.3)., metric: rise, at_most: 0, tolerance: 1.0e-12}
  - text: In the end the three steps agree (read as within 0.01%).
    where: {iteration: last, step: corrected}
    about: {where: {step: toeplitz}}
    tolerance: 0.01%
