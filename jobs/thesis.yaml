description: Every experiment of the thesis (Chachlakis 2021) that needs no download, at its published count.
overrides: [realizations=paper]
studies:
  - +exp=dl1tucker
  - +exp=dl1tucker_outliers
  - +exp=dl1tucker_memory
  - +exp=dl1tucker_threshold
  - +exp=dl1tucker_convergence
  - +exp=hosvd_sensitivity
  - +exp=l1tucker2_exact
  - +exp=l1hooi_convergence
  - +exp=l1tucker
  - +exp=l1tucker_outliers
  - +exp=l1tucker_rank
  - +exp=horpca
  - +exp=lppca_refinement
  - +exp=lppca_outliers
  - +exp=lppca_onr
  - +exp=lppca
  - +exp=wdbc
  - +exp=wdbc_mislabels
  - +exp=coprime_mse
  - +exp=coprime_sources
  - +exp=coprime_mmse_cdf
  - +exp=coprime_mmse
  - +exp=coprime_doa
  - +exp=coprime_convergence
  - +exp=coprime_structured
