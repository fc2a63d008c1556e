description: Subspace error of exact Lp-PCA against p, with two outliers.
source: Chachlakis 2021, Figure 3.17
notes:
  - SNR and ONR are ratios of the expected energies of whole matrices.
problem: {_target_: rbench.suites.lppca.subspace.problem, dim: 7, samples: 7, rank: 1, snr_db: 8}
grid:
  p: [0.2, 0.5, 0.8, 1.0]
methods:
  pca: {_target_: rbench.suites.lppca.pca, rank: "${problem.rank}"}
  lppca: {_target_: rbench.suites.lppca.lppca, rank: "${problem.rank}"}
metrics:
  nsse: {_target_: rbench.suites.lppca.subspace.nsse, range: [0, 1]}
baseline: pca
realizations: 1000
paper_realizations: 1000
labels: {pca: PCA, lppca: Lp-PCA, nsse: NSSE, outliers: Number of outliers, onr_db: ONR (dB)}
figures:
  error: {y: nsse, x: p, caption: Subspace error against p (Figure 3.17). At p = 1 Lp-PCA is L1-PCA.}
claims:
  - {text: Lp-PCA has a lower error than PCA at every p., method: lppca, below: pca, where: {p: [0.2, 0.5, 0.8]}}
