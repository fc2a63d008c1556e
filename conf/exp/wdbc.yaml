description: Breast cancer classification by Lp-PCA against p, with clean and mislabelled training data.
source: Chachlakis 2021, Figures 3.18 and 3.19
notes:
  - The data are Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian and Street; raw and uncentred.
  - The captions say 20 training samples a class and the text 16. The quoted accuracies are for 16.
  - PCA of unit-norm samples is not in the thesis. It shows that PCA's loss comes from the long samples.
problem: {_target_: rbench.suites.lppca.wdbc.problem, test: 100}
grid:
  p: [0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1.0]
  mislabelled: [0, 3]
methods:
  nn: {_target_: rbench.suites.lppca.wdbc.nearest_neighbour}
  pca: {_target_: rbench.suites.lppca.wdbc.pca_classifier}
  pca_unit_norm: {_target_: rbench.suites.lppca.wdbc.pca_classifier, unit_norm: true}
  lppca: {_target_: rbench.suites.lppca.wdbc.lppca_classifier}
metrics:
  accuracy: {_target_: rbench.suites.lppca.wdbc.accuracy, better: higher, range: [0, 1]}
baseline: pca
realizations: 1000
paper_realizations: 1000
labels:
  nn: Nearest neighbour
  pca: PCA
  pca_unit_norm: PCA, unit-norm samples
  lppca: Lp-PCA
  accuracy: Accuracy
  mislabelled: Mislabelled per class
  train: Training samples per class
figures:
  accuracy: {y: accuracy, x: p, caption: Accuracy against p (Figures 3.18 and 3.19).}
claims:
  - {text: "On clean labels, NN scores 0.89.", method: nn, where: {mislabelled: 0}, about: 0.89, tolerance: 0.01}
  - {text: "On clean labels, PCA scores 0.85.", method: pca, where: {mislabelled: 0}, about: 0.85, tolerance: 0.01}
  - {text: "With 3 mislabelled, NN scores 0.74.", method: nn, where: {mislabelled: 3}, about: 0.74, tolerance: 0.01}
  - {text: "With 3 mislabelled, PCA scores 0.71.", method: pca, where: {mislabelled: 3}, about: 0.71, tolerance: 0.01}
  - text: With 3 mislabelled, Lp-PCA scores 0.88 at p = 0.1.
    method: lppca
    where: {mislabelled: 3, p: 0.1}
    about: 0.88
    tolerance: 0.01
  - text: With 3 mislabelled, Lp-PCA scores 0.825 at p = 1.
    method: lppca
    where: {mislabelled: 3, p: 1.0}
    about: 0.825
    tolerance: 0.01
  - {text: "On clean labels, NN is the best.", method: nn, where: {mislabelled: 0}, above: [pca, lppca]}
  - {text: "On clean labels, PCA is the worst.", method: pca, where: {mislabelled: 0}, below: [nn, lppca]}
