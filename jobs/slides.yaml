description: The demixing, MAX-VAR and detection experiments, at their full counts.
overrides: [realizations=paper]
studies:
  - +exp=demixing
  - +exp=demixing_onebit
  - +exp=demixing_noise
  - +exp=maxvar
  - +exp=maxvar_features
  - +exp=maxvar_scaling
  - +exp=detection
  - +exp=detection_prior
  - +exp=detection_roc
