description: Convergence of AltMaxVar to the exact MAX-VAR solution, with a small and a large eigenvalue gap.
source: Modelled on Fu et al. 2017
notes:
  - This study is modelled on the paper and is not a reproduction. Its sizes and stopping rule are this project's choices.
  - With the small gap, many subspaces cost almost the same, so the distance stays large at a cost near the optimum.
  - T is the number of inner steps. A warm start is MVLSA's solution, and its time is included.

vars: {rank: 5, ridge: 0.1, view_rank: 8}

problem: {_target_: rbench.suites.maxvar.dense_problem, entities: 500, features: 25}

grid:
  gap:
    values: [small, large]
    zip: {factors: [20, 5], noise_std: [0.1, 1], max_iterations: [300, 1000]}

methods:
  exact: {_target_: rbench.suites.maxvar.exact, rank: "${vars.rank}", ridge: "${vars.ridge}"}
  mvlsa:
    _target_: rbench.suites.maxvar.mvlsa
    rank: ${vars.rank}
    ridge: ${vars.ridge}
    view_rank: ${vars.view_rank}
  altmaxvar: &altmaxvar {_target_: rbench.suites.maxvar.altmaxvar, rank: "${vars.rank}", ridge: "${vars.ridge}"}
  altmaxvar_warm: {<<: *altmaxvar, warm_rank: "${vars.view_rank}"}
  altmaxvar_t10: {<<: *altmaxvar, inner_steps: 10}
  altmaxvar_t10_warm: {<<: *altmaxvar, inner_steps: 10, warm_rank: "${vars.view_rank}"}

metrics:
  cost: {_target_: rbench.suites.maxvar.cost, rank: "${vars.rank}", ridge: "${vars.ridge}", range: [0, null]}
  cost_trace:
    _target_: rbench.suites.maxvar.cost_trace
    ridge: ${vars.ridge}
    dims: [iteration]
    coords: {iteration: {start: 1, step: 1}}
    pad: last
    range: [0, null]
  dist: {_target_: rbench.suites.maxvar.dist, ridge: "${vars.ridge}", range: [0, 1]}
  iterations: {_target_: rbench.suites.maxvar.iterations, better: none}

baseline: mvlsa
realizations: 20
paper_realizations: 20

labels:
  exact: Exact
  mvlsa: MVLSA
  altmaxvar: AltMaxVar, T = 1
  altmaxvar_warm: AltMaxVar, T = 1, warm
  altmaxvar_t10: AltMaxVar, T = 10
  altmaxvar_t10_warm: AltMaxVar, T = 10, warm
  gap: Eigenvalue gap
  features: Features
  iteration: Iteration
  iterations: Iterations
  cost: Cost
  cost_trace: Cost so far
  dist: Distance from the exact subspace

figures:
  convergence: {y: cost_trace, x: iteration, log: [x, y], ylabel: Cost, caption: Cost after each iteration.}
  distance: {y: dist, x: gap, caption: Sine of the largest angle to the exact subspace at the end.}

claims:
  - text: With a large gap, AltMaxVar reaches the global optimum (within 0.001%).
    method: &alternating [altmaxvar, altmaxvar_warm, altmaxvar_t10, altmaxvar_t10_warm]
    where: {gap: large}
    about: exact
    tolerance: 0.001%
  - text: With a small gap, it comes within 20% of the optimum in 300 iterations.
    method: *alternating
    where: {gap: small}
    about: exact
    tolerance: 20%
  - {text: AltMaxVar ends at a lower cost than MVLSA., method: *alternating, below: mvlsa}
  - {text: Its cost falls as it iterates., metric: cost_trace, method: *alternating, falls: iteration}
  - text: More inner steps need fewer iterations.
    metric: iterations
    method: altmaxvar_t10
    where: {gap: large}
    below: altmaxvar
