defaults: [lppca]
description: Subspace error of exact Lp-PCA against the number of outliers.
source: Chachlakis 2021, Figure 3.15
grid:
  p: null
  outliers: [0, 1, 2]
methods:
  lppca: {p: 0.5}
figures:
  error: {x: outliers, caption: Subspace error against the number of outliers (Figure 3.15).}
claims:
  - text: With no outliers both methods do well (read as an NSSE below 0.1).
    where: {outliers: 0}
    below: 0.1
  - {text: With outliers Lp-PCA outperforms PCA., method: lppca, below: pca, where: {outliers: {min: 1}}}
