description: Bias and coverage of estimators of a slope, under noise that grows with x.
problem: {_target_: regression.problem}
grid: {n: [20, 80, 320]}
methods:
  ols: {_target_: regression.least_squares}
  hc3: {_target_: regression.sandwich}
  ridge: {_target_: regression.ridge, penalty: 3}
metrics:
  bias: {_target_: rbench.measures.bias}
  empirical_se: {_target_: rbench.measures.empirical_se}
  se_error: {_target_: rbench.measures.se_error}
  coverage: {_target_: rbench.measures.coverage, level: 0.95}
realizations: 2000
labels: {ols: OLS, hc3: OLS with HC3, ridge: Ridge, bias: Bias, empirical_se: Empirical SE, se_error: Error of the SE, coverage: Coverage}
tables:
  performance:
    value: [bias, empirical_se, se_error, coverage]
    rows: [n, estimator]
    columns: [metric]
    percent: {se_error: true, coverage: true}
