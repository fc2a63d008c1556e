description: Sizes of two-sample tests, when the groups differ in size and spread.
problem: {_target_: ttests.problem, shift: 0}
grid:
  spread: [0.5, 1, 2]
  n: [5, 10, 20, 40]
methods:
  student: {_target_: ttests.t_test, equal_var: true}
  welch: {_target_: ttests.t_test, equal_var: false}
  ranks: {_target_: ttests.rank_test}
metrics:
  size: {_target_: rbench.measures.size, alpha: 0.05}
realizations: 10000
vectorized: true
labels: {student: Student, welch: Welch, ranks: Mann-Whitney, size: Size, power: Power}
figures:
  rejections_by_n: {x: n}
tables:
  rejections: {rows: [spread, n], columns: [estimator], percent: true, digits: 1}
