description: How one corrupted entry draws the HOSVD's bases to its fibres.
source: Chachlakis 2021, Figure 2.1
notes: [L1-HOSVD is not in the thesis's figure. It is here for comparison.]

problem: {_target_: rbench.suites.tucker.tensors.noise, shape: [10, 10, 10]}
grid: {variance: "range(0, 101, 10)"}

methods:
  hosvd: {_target_: rbench.suites.tucker.hosvd, ranks: 1}
  l1hosvd: {_target_: rbench.suites.tucker.l1hosvd, ranks: 1}

metrics:
  fit: {_target_: rbench.suites.tucker.tensors.fibre_fit, range: [0, 1]}

baseline: hosvd
realizations: 3000
paper_realizations: 3000
labels: {hosvd: HOSVD, l1hosvd: L1-HOSVD, variance: Variance of the corruption, fit: Fit to the corrupted fibres}

figures:
  fit: {y: fit, x: variance, caption: Fit of the bases to the corrupted fibres (Figure 2.1).}

claims:
  - {text: The HOSVD's bases tend to the corrupted fibres as the variance grows., method: hosvd, rises: variance}
