description: Refining the Lp-PCA relaxation to an orthonormal basis, where it is not tight.
source: Chachlakis 2021, Figures 3.9-3.14
notes:
  - Each realization draws Gaussian matrices until the relaxation is not tight.
  - >-
    As printed, the iteration starts at a fixed point. Its first anchor is perturbed by 1e-6 here, and the
    iteration at which the curves turn depends on that size.
  - A loose solution has a zero singular value, so its Procrustes projection is an arbitrary one of many.
problem: {_target_: rbench.suites.lppca.refinement.problem, samples: 5}
grid:
  size: {values: [small, large], zip: {dim: [3, 4], rank: [2, 3]}}
  p: [1.0, 0.9, 0.75]
methods:
  procrustes: {_target_: rbench.suites.lppca.refinement.procrustes}
  tau_k: {_target_: rbench.suites.lppca.refinement.proximal, tau_per_component: 1}
  tau_2k: {_target_: rbench.suites.lppca.refinement.proximal, tau_per_component: 2}
metrics:
  projected_ratio: &ratio
    _target_: rbench.suites.lppca.refinement.bound_ratio
    projected: true
    better: higher
    dims: [iteration]
    coords: {iteration: {start: 1}}
  iterate_ratio: {<<: *ratio, projected: false, better: none}
  stiefel_distance:
    _target_: rbench.suites.lppca.refinement.stiefel_distance
    better: none
    range: [0, null]
    dims: [iteration]
    coords: {iteration: {start: 1}}
  draws: {_target_: rbench.suites.lppca.refinement.draws, better: none, range: [1, null]}
baseline: procrustes
realizations: 30
paper_realizations: 30
labels:
  procrustes: Procrustes
  tau_k: Refined, τ = K
  tau_2k: Refined, τ = 2K
  small: D = 3, K = 2
  large: D = 4, K = 3
  iteration: Iteration
  projected_ratio: W over the bound
  iterate_ratio: Q over the bound
  stiefel_distance: Distance of Q from orthonormal
  draws: Draws for one loose relaxation
figures:
  ratio:
    y: [iterate_ratio, projected_ratio]
    x: iteration
    lines: [metric]
    facet: [size, p]
    methods: [tau_k, tau_2k]
    ylabel: Share of the bound
    ylim: [0.989, 1.001]
    caption: >-
      The objective of the iterates Q and of their orthonormal projections W, as a share of the relaxed bound
      (Figures 3.9a-3.14a). The first W is the Procrustes solution.
  distance:
    y: stiefel_distance
    x: iteration
    facet: [size, p]
    methods: [tau_k, tau_2k]
    caption: Distance of the iterates from the Stiefel manifold (Figures 3.9b-3.14b).
claims:
  - text: At p = 1 the projected iterates attain the bound throughout, so the solution is exact.
    method: [tau_k, tau_2k]
    where: {p: 1.0}
    at_least: 1
    tolerance: 1.0e-6
  - text: The iterates end on the Stiefel manifold.
    method: [tau_k, tau_2k]
    metric: stiefel_distance
    where: {iteration: last}
    at_most: 1.0e-6
  - text: The iterates score at least as high as their projections.
    method: [tau_k, tau_2k]
    metric: iterate_ratio
    at_least: {metric: projected_ratio}
    tolerance: 1.0e-6
  - text: For p < 1 the refinement beats the Procrustes projection.
    method: [tau_k, tau_2k]
    where: {p: [0.9, 0.75], iteration: last}
    above: procrustes
  - text: The gap left to the bound is very small (read as under 1%).
    method: [tau_k, tau_2k]
    where: {iteration: last}
    above: 0.99
  - text: The relaxation is often tight (read as in over half of the draws).
    method: procrustes
    metric: draws
    above: 2
