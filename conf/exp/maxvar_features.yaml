description: Which MAX-VAR regulariser keeps outlying features out of the common representation.
source: Modelled on Fu et al. 2017
notes:
  - This study is modelled on the paper and is not a reproduction. Its data and its three metrics are reconstructions.
  - The methods named after a regulariser are AltMaxVar. It starts from MVLSA and stops at 500 iterations, before it converges.
  - Without a ridge the optimum is not unique here, so the values of the exact solution depend on the SVD routine.

vars: {rank: 10, view_rank: 50}

problem:
  _target_: rbench.suites.maxvar.dense_problem
  entities: 150
  features: 60
  factors: 60
  outliers: 60
  noise_std: 1

methods:
  exact: {_target_: rbench.suites.maxvar.exact, rank: "${vars.rank}"}
  exact_ridge: {_target_: rbench.suites.maxvar.exact, rank: "${vars.rank}", ridge: 1}
  mvlsa: {_target_: rbench.suites.maxvar.mvlsa, rank: "${vars.rank}", view_rank: "${vars.view_rank}"}
  ridge:
    <<: &altmaxvar
      _target_: rbench.suites.maxvar.altmaxvar
      rank: ${vars.rank}
      warm_rank: ${vars.view_rank}
      warm_ridge: 0
      max_iterations: 500
    ridge: 1
  l21_weak: {<<: *altmaxvar, l21: 0.1}
  l21: {<<: *altmaxvar, l21: 0.5}
  l21_strong: {<<: *altmaxvar, l21: 1}
  ridge_l21: {<<: *altmaxvar, ridge: 1, l21: 0.5}
  nonneg: {<<: *altmaxvar, nonneg: true}

metrics:
  fit: {_target_: rbench.suites.maxvar.fit, range: [0, null]}
  leak: {_target_: rbench.suites.maxvar.leak, range: [0, null]}
  kept: {_target_: rbench.suites.maxvar.kept, range: [0, 1]}

baseline: mvlsa
realizations: 20
paper_realizations: 20

labels:
  exact: Exact
  exact_ridge: Exact, ridge 1
  mvlsa: MVLSA
  ridge: Ridge 1
  l21_weak: L2,1 0.1
  l21: L2,1 0.5
  l21_strong: L2,1 1
  ridge_l21: Ridge 1, L2,1 0.5
  nonneg: Nonnegative
  fit: Misfit
  leak: Outlier energy
  kept: Outliers kept

figures:
  selection: {y: [fit, leak], log: y, caption: What the clean features fail to explain and what the outlying ones add.}
  kept: {y: kept, caption: Share of the outlying features with a nonzero weight.}

claims:
  - text: The L2,1 penalty suppresses outlying features.
    metric: leak
    method: [l21_weak, l21, l21_strong, ridge_l21]
    below: [exact, exact_ridge, mvlsa]
  - {text: A strong one drops over 90% of them., metric: kept, method: l21_strong, below: 0.1}
  - {text: A weak one fits the clean features best., method: l21_weak, below: others}
  - {text: With a ridge alone 500 iterations fit as the exact solution does (within 5%)., method: ridge, about: exact_ridge}
