defaults: [maxvar]
description: Cost and time of MVLSA and AltMaxVar on sparse views of growing size.
notes:
  - This study is modelled on the paper and is not a reproduction. Its sizes are this project's choices.
  - Views have 1.25 entities for each feature and about five entries in a row. AltMaxVar stops at 100 iterations.
  - T is the number of inner steps. A warm start is MVLSA's solution, and its time is included.

vars: {view_rank: 50}

problem: {_target_: rbench.suites.maxvar.sparse_problem, entities: null, features: null}

grid:
  gap: null
  features: [500, 1000, 2000, 4000]

methods:
  exact: null
  altmaxvar: {max_iterations: 100}
  altmaxvar_warm: {max_iterations: 100}
  altmaxvar_t10: {max_iterations: 100}
  altmaxvar_t10_warm: {max_iterations: 100}

metrics: {dist: null, iterations: null}

realizations: 10
paper_realizations: 10

figures:
  distance: null
  cost: {y: cost, x: features, log: [x, y], caption: Cost at the end.}
  time: {y: seconds, x: features, log: [x, y], caption: Time of one solution.}

claims:
  - text: AltMaxVar ends at a lower cost than MVLSA at every size.
    method: [altmaxvar, altmaxvar_warm, altmaxvar_t10, altmaxvar_t10_warm]
    below: mvlsa
  - {text: From a cold start it is also faster., metric: seconds, method: altmaxvar, below: mvlsa}
  - {text: More inner steps lower the cost., method: altmaxvar_t10, below: altmaxvar}
  - {text: A warm start lowers the cost., method: altmaxvar_warm, below: altmaxvar, over: mean}
