description: Classifying compressed MNIST digits with corrupted training images, against the rank.
source: Chachlakis 2021, Figure 2.11
notes:
  - The data are those at problem.path, by default MNIST (LeCun, Cortes and Burges).
  - The noise's RMS is ten times the pixels'. The thesis prints this ratio upside down.
  - PCA and L1-PCA keep d² components, or as many as there are training images.

problem:
  _target_: rbench.suites.tucker.applications.digits.problem
  path: {_call_: rbench.datasets.fetch, name: mnist}
  classes: [0, 1, 2, 3, 4]
  train: 10
  test: 500

grid:
  d: [2, 3, 4, 5, 6, 7, 8, 10]
  alpha: [0.2]
  beta: [0.5]

methods:
  nn: {_target_: rbench.suites.tucker.applications.digits.uncompressed}
  pca: {_target_: rbench.suites.tucker.applications.digits.vectorised}
  l1pca: {_target_: rbench.suites.tucker.applications.digits.vectorised, solver: fixed_point}
  hosvd: {_target_: rbench.suites.tucker.applications.digits.tucker, fit: {_target_: rbench.suites.tucker.hosvd}}
  hooi: {_target_: rbench.suites.tucker.applications.digits.tucker, fit: {_target_: rbench.suites.tucker.hooi}}
  l1hosvd: {_target_: rbench.suites.tucker.applications.digits.tucker, fit: {_target_: rbench.suites.tucker.l1hosvd}}
  l1hooi: {_target_: rbench.suites.tucker.applications.digits.tucker, fit: {_target_: rbench.suites.tucker.l1hooi}}

metrics:
  accuracy: {_target_: rbench.suites.tucker.applications.digits.accuracy, better: higher, range: [0, 1]}

baseline: nn
realizations: 150
paper_realizations: 300

labels:
  nn: Nearest neighbour
  pca: PCA
  l1pca: L1-PCA
  hosvd: HOSVD
  hooi: HOOI
  l1hosvd: L1-HOSVD
  l1hooi: L1-HOOI
  alpha: Probability of image corruption
  beta: Probability of pixel corruption
  accuracy: Accuracy

figures:
  accuracy: {y: accuracy, x: d, caption: Accuracy against the rank (Figure 2.11).}

claims:
  - text: The L1-Tucker methods beat standard Tucker at every rank.
    given: &mnist {problem.path.name: mnist}
    method: [l1hosvd, l1hooi]
    above: [hosvd, hooi]
  - {text: They beat PCA and L1-PCA at every rank., given: *mnist, method: [l1hosvd, l1hooi], above: [pca, l1pca]}
  - {text: L1-PCA beats PCA up to d = 7., given: *mnist, method: l1pca, above: pca, where: {d: {max: 7}}}
  - text: From d = 4 to 7, PCA and L1-PCA beat standard Tucker.
    given: *mnist
    method: [pca, l1pca]
    above: [hosvd, hooi]
    where: {d: {min: 4, max: 7}}
  - text: Beyond d = 7, PCA and L1-PCA equal the plain nearest neighbour.
    given: *mnist
    method: [pca, l1pca]
    where: {d: {min: 8}}
    about: nn
    tolerance: 0.001
  - text: The L1-Tucker methods reach about 89% at d = 6 (read as within a point).
    given: *mnist
    method: [l1hosvd, l1hooi]
    where: {d: 6}
    about: 0.89
    tolerance: 0.01
  - text: That is about 5 points above the plain nearest neighbour.
    given: *mnist
    method: [l1hosvd, l1hooi]
    where: {d: 6}
    above: nn
    by: [0.04, 0.06]
