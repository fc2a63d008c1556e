description: Exact rank-1 L1-Tucker2 against PCA and Tucker2 methods, on corrupted matrices.
source: Chachlakis 2021, Figure 2.5
notes:
  - GLRAM and TPCA-L1 are reconstructions that have not been checked against their papers.
  - PCA and L1-PCA project the observed matrices; the thesis prints the clean ones in that formula.

problem: {_target_: rbench.suites.tucker.tensors.matrices, shape: [20, 20, 14], signal_std: 7, corrupted: 2, outliers: 30}
grid: {corruption_db: "range(6, 23, 2)"}

methods:
  pca: {_target_: rbench.suites.tucker.tensors.vectorised}
  l1pca: {_target_: rbench.suites.tucker.tensors.vectorised, solver: exact}
  hosvd: {_target_: rbench.suites.tucker.hosvd, ranks: [1, 1, null]}
  hooi: {_target_: rbench.suites.tucker.hooi, ranks: [1, 1, null]}
  glram: {_target_: rbench.suites.tucker.glram, rank: 1}
  tpca_l1: {_target_: rbench.suites.tucker.tpca_l1, rank: 1}
  l1tucker2: {_target_: rbench.suites.tucker.l1tucker2_exact}

metrics:
  mse: {_target_: rbench.suites.tucker.tensors.squared_error, range: [0, null]}

baseline: hooi
realizations: 1000
paper_realizations: 1000

labels:
  pca: PCA
  l1pca: L1-PCA
  hosvd: HOSVD
  hooi: HOOI
  glram: GLRAM
  tpca_l1: TPCA-L1
  l1tucker2: Exact L1-Tucker2
  corruption_db: Variance of the corruption (dB)
  mse: MSE

figures:
  mse: {y: mse, x: corruption_db, log: y, caption: Reconstruction error (Figure 2.5).}

claims:
  - {text: PCA and L1-PCA have the highest error., method: [pca, l1pca], above: [hosvd, hooi, glram, tpca_l1, l1tucker2]}
  - {text: L1-PCA beats PCA at every variance., method: l1pca, below: pca}
  - text: At a low variance the Tucker2 methods are alike (read as within half of HOOI's error).
    method: [hosvd, glram, tpca_l1, l1tucker2]
    where: {corruption_db: 6}
    about: hooi
    tolerance: 50%
  - text: At a high variance TPCA-L1 resists better than HOSVD, HOOI and GLRAM.
    method: tpca_l1
    where: {corruption_db: {min: 20}}
    below: [hosvd, hooi, glram]
  - {text: Exact L1-Tucker2 is best under heavy corruption., method: l1tucker2, below: others, where: {corruption_db: {min: 18}}}
  - {text: Exact L1-Tucker2 is best across the board., method: l1tucker2, below: others}
