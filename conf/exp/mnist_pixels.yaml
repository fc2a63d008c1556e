defaults: [mnist_rank]
description: Classifying compressed MNIST digits, against the share of corrupted pixels.
source: Chachlakis 2021, Figure 2.13

grid:
  d: [5]
  alpha: [0.2]
  beta: [0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8]

figures:
  accuracy: {y: accuracy, x: beta, caption: Accuracy against pixel corruption (Figure 2.13).}

claims:
  - {text: L1-HOSVD never drops below 86%., given: &mnist {problem.path.name: mnist}, method: l1hosvd, at_least: 0.86}
  - {text: L1-HOOI never drops below 87.5%., given: *mnist, method: l1hooi, at_least: 0.875}
  - text: Under heavy corruption, the nearest neighbour and the PCA methods score close to 85% (read as within 1.5 points).
    given: *mnist
    method: [nn, pca, l1pca]
    where: {beta: 0.8}
    about: 0.85
    tolerance: 0.015
  - {text: Standard Tucker loses accuracy as more pixels are corrupted., given: *mnist, method: [hosvd, hooi], falls: beta}
  - {text: "At 0.8, HOOI is down to 76%.", given: *mnist, method: hooi, where: {beta: 0.8}, about: 0.76, tolerance: 0.01}
