# One method in three languages. Run: rbench examples/languages/ridge.yaml
description: Ridge regression in Python, Octave and R. The three agree to round-off.
problem: {_target_: regression.problem}
grid: {n: [20, 100]}
methods:
  python: {_target_: regression.ridge, penalty: 2}
  octave: {_target_: ridge.m, lambda: 2}
  r: {_target_: estimators.R:ridge, lambda: 2}
metrics:
  rmse: {_target_: regression.error, aggregate: rms}
realizations: 200
