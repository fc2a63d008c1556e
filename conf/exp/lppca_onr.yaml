defaults: [lppca]
description: Subspace error of exact Lp-PCA against the strength of two outliers.
source: Chachlakis 2021, Figure 3.16
grid:
  p: null
  onr_db: [0, 10, 20]
methods:
  lppca: {p: 0.25}
figures:
  error: {x: onr_db, caption: Subspace error against the outlier-to-noise ratio (Figure 3.16).}
claims:
  - text: At an ONR of 0 dB both methods do well (read as an NSSE below 0.1).
    where: {onr_db: 0}
    below: 0.1
  - {text: From 10 dB on Lp-PCA outperforms PCA., method: lppca, below: pca, where: {onr_db: {min: 10}}}
