defaults: [mnist_rank]
description: Classifying compressed MNIST digits, against the share of corrupted training images.
source: Chachlakis 2021, Figure 2.12

grid:
  d: [5]
  alpha: [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
  beta: [0.8]

figures:
  accuracy: {y: accuracy, x: alpha, caption: Accuracy against image corruption (Figure 2.12).}

claims:
  - text: Standard Tucker loses accuracy as more images are corrupted.
    given: &mnist {problem.path.name: mnist}
    method: [hosvd, hooi]
    falls: alpha
  - text: The L1-Tucker methods are the most accurate at every probability.
    given: *mnist
    method: [l1hosvd, l1hooi]
    above: [nn, pca, l1pca, hosvd, hooi]
  - text: At 0.3, the L1-Tucker methods score about 87% (read as within a point).
    given: *mnist
    method: [l1hosvd, l1hooi]
    where: {alpha: 0.3}
    about: 0.87
    tolerance: 0.01
  - {text: "At 0.3, HOSVD scores 75%.", given: *mnist, method: hosvd, where: {alpha: 0.3}, about: 0.75, tolerance: 0.01}
  - {text: "At 0.3, HOOI scores 71%.", given: *mnist, method: hooi, where: {alpha: 0.3}, about: 0.71, tolerance: 0.01}
