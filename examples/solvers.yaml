description: Three solvers of positive definite systems.
problem: {_target_: solvers.problem}
grid: {condition: [10, 100]}
methods:
  gradient: {_target_: solvers.heavy_ball, momentum: 0}
  momentum: {_target_: solvers.heavy_ball, momentum: 0.7}
  cg: {_target_: solvers.conjugate_gradients}
metrics:
  steps: {_target_: rbench.measures.cost_to_tolerance, tolerance: 1e-6}
  time: {_target_: rbench.measures.cost_to_tolerance, tolerance: 1e-6, unit: seconds, timing: true}
  after_20: {_target_: rbench.measures.gap_at_budget, budget: 20}
  residual: {_target_: solvers.residuals, dims: [step], pad: last, aggregate: median, better: none}
realizations: 100
labels:
  {gradient: Gradient descent, momentum: Heavy ball, cg: Conjugate gradients, steps: Steps to 1e-6,
   time: Seconds to 1e-6, after_20: Residual after 20 steps, residual: Relative residual}
figures:
  convergence: {y: residual, x: step, log: y}
