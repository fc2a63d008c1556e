defaults: [l1tucker]
description: Reconstructing a corrupted Tucker tensor with one mode's rank set too low or too high.
source: Chachlakis 2021, Figure 2.9c

problem: {outliers: 150, outlier_std: 28}
grid: {outlier_std: null, mode: [1, 2, 3, 4, 5], rank: [2, 3, 4, 5, 6, 7, 8]}

methods:
  hosvd: {_target_: rbench.suites.tucker.tensors.with_rank, fit: {_target_: rbench.suites.tucker.hosvd}}
  hooi: {_target_: rbench.suites.tucker.tensors.with_rank, fit: {_target_: rbench.suites.tucker.hooi}}
  l1hosvd: {_target_: rbench.suites.tucker.tensors.with_rank, fit: {_target_: rbench.suites.tucker.l1hosvd}}
  l1hooi: {_target_: rbench.suites.tucker.tensors.with_rank, fit: {_target_: rbench.suites.tucker.l1hooi}}

realizations: 30
labels: {mode: Mode, rank: Fitted rank}

figures:
  mnse: {x: rank, caption: "Reconstruction error (Figure 2.9c). The true ranks are 6, 6, 4, 4 and 4."}

claims:
  - text: In every mode and at every rank, both L1 methods beat both standard ones.
    method: [l1hosvd, l1hooi]
    below: [hosvd, hooi]
