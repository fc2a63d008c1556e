defaults: [wdbc]
description: Breast cancer classification by Lp-PCA against the number of mislabelled training samples.
source: Chachlakis 2021, Figure 3.20
notes:
  - The data are Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian and Street; raw and uncentred.
  - The figure has 20 training samples a class. The accuracies that the thesis quotes are for 16, so both are run.
grid:
  p: null
  mislabelled: [0, 1, 2, 3, 4]
  train: [16, 20]
methods:
  lppca: {p: 0.1}
figures:
  accuracy: {x: mislabelled, caption: Accuracy against the number of mislabelled samples (Figure 3.20).}
claims:
  - {text: Mislabelling compromises NN and PCA., method: [nn, pca], falls: mislabelled}
  - text: Lp-PCA is affected very little (read as by under 0.01).
    method: lppca
    where: {mislabelled: {min: 1}}
    about: {where: {mislabelled: 0}}
    tolerance: 0.01
