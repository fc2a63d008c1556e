description: L1-HOOI, which has nothing to tune, against HoRPCA over its two parameters.
source: Chachlakis 2021, Figure 2.10

problem:
  _target_: rbench.suites.tucker.tensors.problem
  shape: [5, 5, 5, 5, 5]
  ranks: [2, 2, 2, 2, 2]
  core_std: 12
  outliers: 15
  outlier_std: 20

grid:
  sparsity: [0.2, 0.6, 1.0, 1.4, 1.8, 2.2, 2.6, 3.0]
  mu: [300, 500]

methods:
  hooi: {_target_: rbench.suites.tucker.hooi, ranks: "${problem.ranks}"}
  horpca: {_target_: rbench.suites.tucker.horpca}
  horpca_hosvd: {_target_: rbench.suites.tucker.horpca_hosvd, ranks: "${problem.ranks}"}
  l1hooi: {_target_: rbench.suites.tucker.l1hooi, ranks: "${problem.ranks}"}

metrics:
  mnse: {_target_: rbench.suites.tucker.tensors.nse, range: [0, null]}

references:
  noise_level:
    _target_: rbench.suites.tucker.tensors.noise_level
    metric: mnse
    shape: ${problem.shape}
    ranks: ${problem.ranks}
    core_std: ${problem.core_std}

baseline: hooi
realizations: 50
paper_realizations: 50

labels:
  hooi: HOOI
  horpca: HoRPCA
  horpca_hosvd: HoRPCA + HOSVD
  l1hooi: L1-HOOI
  noise_level: Noise over data
  sparsity: λ
  mu: μ
  mnse: MNSE

figures:
  mnse: {y: mnse, x: sparsity, log: y, caption: Reconstruction error (Figure 2.10).}

claims:
  - {text: L1-HOOI has markedly less error than HOOI (read as half or less)., method: l1hooi, below: hooi, factor: 2}
  - text: With λ = 0.6 and μ = 300, HoRPCA + HOSVD beats L1-HOOI.
    method: horpca_hosvd
    where: {sparsity: 0.6, mu: 300}
    below: l1hooi
  - text: With any other λ, L1-HOOI is better.
    method: l1hooi
    where: {sparsity: [0.2, 1.0, 1.4, 1.8, 2.2, 2.6, 3.0]}
    below: horpca_hosvd
  - text: At its best, HoRPCA alone removes the outliers but not the noise (read as within 20% of the noise level).
    method: horpca
    where: {sparsity: 0.6, mu: 300}
    about: noise_level
    tolerance: 20%
