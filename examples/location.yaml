problem: {_target_: location.problem}
grid: {n: [10, 100, 1000]}
methods:
  mean: {_target_: numpy.mean}
  trimmed: {_target_: scipy.stats.trim_mean, proportiontocut: 0.1}
metrics:
  rmse: {_target_: location.error, aggregate: rms}
baseline: mean
realizations: 2000
