description: Reconstructing a noisy Tucker tensor as its outliers grow stronger.
source: Chachlakis 2021, Figure 2.9a

problem:
  _target_: rbench.suites.tucker.tensors.problem
  shape: [10, 15, 10, 15, 10]
  ranks: [6, 6, 4, 4, 4]
  core_std: 3
  outliers: 300

grid: {outlier_std: "range(0, 29, 4)"}

methods:
  hosvd: {_target_: rbench.suites.tucker.hosvd, ranks: "${problem.ranks}"}
  hooi: {_target_: rbench.suites.tucker.hooi, ranks: "${problem.ranks}"}
  l1hosvd: {_target_: rbench.suites.tucker.l1hosvd, ranks: "${problem.ranks}"}
  l1hooi: {_target_: rbench.suites.tucker.l1hooi, ranks: "${problem.ranks}"}

metrics:
  mnse: {_target_: rbench.suites.tucker.tensors.nse, range: [0, null]}

baseline: hooi
realizations: 150
paper_realizations: 1000

labels:
  hosvd: HOSVD
  hooi: HOOI
  l1hosvd: L1-HOSVD
  l1hooi: L1-HOOI
  outlier_std: Standard deviation of the outliers
  mnse: MNSE

figures:
  mnse: {y: mnse, x: outlier_std, caption: Reconstruction error (Figure 2.9a).}

claims:
  - {text: "Without outliers, every method's error is low (read as under 0.2).", where: {outlier_std: 0}, below: 0.2}
  - {text: Every method's error grows with the outliers., rises: outlier_std}
  - text: HOSVD deteriorates markedly by a standard deviation of 12 (read as twice the error).
    method: hosvd
    where: {outlier_std: 12}
    above: {where: {outlier_std: 0}}
    factor: 2
  - text: HOOI deteriorates markedly by a standard deviation of 20 (read as twice the error).
    method: hooi
    where: {outlier_std: 20}
    above: {where: {outlier_std: 0}}
    factor: 2
  - text: From there on, both L1 methods beat both standard ones.
    method: [l1hosvd, l1hooi]
    where: {outlier_std: {min: 20}}
    below: [hosvd, hooi]
