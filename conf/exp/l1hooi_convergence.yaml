description: The L1-Tucker metric along the iterations of L1-HOOI.
source: Chachlakis 2021, Figure 2.8
notes:
  - The thesis gives no ranks for this figure, and shows one realization. Here every rank is 3, and the mean is drawn too.

problem: {_target_: rbench.suites.tucker.tensors.noise, shape: [10, 10, 10, 10, 10]}

methods:
  l1hooi: {_target_: rbench.suites.tucker.tensors.l1hooi_trace, ranks: 3}

metrics:
  l1_norm: {_target_: rbench.suites.tucker.tensors.l1_norms, dims: [iteration], pad: last, better: higher}
  smallest_gain: {_target_: rbench.suites.tucker.tensors.smallest_gain, better: none}
  share_of_bound: {_target_: rbench.suites.tucker.tensors.share_of_bound, better: none}

realizations: 1000
paper_realizations: 1000

labels:
  l1hooi: L1-HOOI
  iteration: Iteration
  l1_norm: L1 norm of the core
  smallest_gain: Least relative gain of an iteration
  share_of_bound: Final norm over its upper bound

figures:
  l1_norm:
    y: l1_norm
    x: iteration
    realization: 0
    caption: From L1-HOSVD at iteration 0; the mean and one realization (Figure 2.8).

claims:
  - {text: The metric rises along the iterations., rises: iteration}
  - {text: Even the least gain of an iteration is not negative., metric: smallest_gain, at_least: 0}
  - {text: The metric stays under the bound of Lemma 2.5., metric: share_of_bound, below: 1}
  - text: It has converged after 16 iterations (read as within 1% of its limit).
    where: {iteration: 16}
    about: {where: {iteration: last}}
    tolerance: 1%
