# Two tuned methods and a plain one. Run: rbench examples/tuning/shrinkage.yaml
description: Denoising a sparse signal, with each method's threshold tuned for each noise level.
problem: {_target_: shrinkage.problem}
grid:
  noise: [0.25, 0.5, 1]
  threshold: [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4]
tune: [threshold]
methods:
  raw: {_target_: numpy.copy}
  soft: {_target_: shrinkage.soft}
  hard: {_target_: shrinkage.hard}
metrics:
  mse: {_target_: shrinkage.squared_error}
realizations: 1000
