description: The mean against the trimmed mean, a block of realizations at a time.
problem: {_target_: location_blocks.problem}
grid: {n: [10, 100, 1000]}
methods:
  mean: {_target_: numpy.mean, axis: 1}
  trimmed: {_target_: scipy.stats.trim_mean, proportiontocut: 0.1, axis: 1}
metrics:
  rmse: {_target_: location_blocks.error, aggregate: rms}
vectorized: true
realizations: 200000
