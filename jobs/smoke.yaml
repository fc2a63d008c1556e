description: One experiment of each suite at a few realizations, to try an installation or a cluster.
overrides: [realizations=20]
studies:
  - +exp=dl1tucker
  - +exp=lppca_onr
  - +exp=coprime_mse
  - +exp=demixing_onebit
  - +exp=maxvar_features
  - +exp=detection
