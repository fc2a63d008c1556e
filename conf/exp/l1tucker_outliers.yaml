defaults: [l1tucker]
description: Reconstructing a noisy Tucker tensor as its outliers grow in number.
source: Chachlakis 2021, Figure 2.9b

problem: {outliers: null, outlier_std: 26}
grid: {outlier_std: null, outliers: "range(0, 401, 40)"}
realizations: 100
labels: {outliers: Number of outliers}

figures:
  mnse: {x: outliers, caption: Reconstruction error (Figure 2.9b).}

claims:
  - {text: "Without outliers, every method's error is low (read as under 0.2).", where: {outliers: 0}, below: 0.2}
  - text: With 80 outliers or more, both L1 methods beat both standard ones.
    method: [l1hosvd, l1hooi]
    where: {outliers: {min: 80}}
    below: [hosvd, hooi]
  - text: L1-HOSVD with 400 outliers beats HOSVD with 40.
    method: l1hosvd
    where: {outliers: 400}
    below: {method: hosvd, where: {outliers: 40}}
