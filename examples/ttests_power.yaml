defaults: [ttests]
description: Powers of the same tests, where equal spreads give them all the right size.
problem: {shift: 0.8}
grid: {spread: [1], n: [5, 10, 15, 20, 30]}
metrics:
  size: null
  power: {_target_: rbench.measures.power, alpha: 0.05}
tables:
  sample_size: {crossing: {level: 0.8, along: n}}
