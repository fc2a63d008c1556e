description: D-L1-Tucker's error and rejections against its reliability threshold and the share of outliers.
source: Chachlakis 2021, Figures 2.22-2.24

problem:
  _target_: rbench.suites.tucker.streams.problem
  order: 3
  dim: 10
  rank: 5
  length: 30
  snr_db: 0
  onr_db: 14
  clean: 5

grid:
  threshold: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
  outlier_probability: [0.0, 0.02, 0.06, 0.08, 0.1]

methods:
  dl1tucker: {_target_: rbench.suites.tucker.streams.dl1tucker, rank: "${problem.rank}", batch: 5, memory: 10, window: 0}

metrics:
  mansse: {_target_: rbench.suites.tucker.streams.final_mansse, range: [0, 1]}
  rejection_rate: {_target_: rbench.suites.tucker.streams.rejection_rate, range: [0, 1], better: none}

references:
  ideal: {_target_: rbench.suites.tucker.streams.ideal_rejection_rate, metric: rejection_rate}

realizations: 250
paper_realizations: 3000

labels:
  dl1tucker: D-L1-Tucker
  threshold: Threshold τ
  outlier_probability: Outlier probability
  mansse: Final MANSSE
  rejection_rate: Frequency of rejection
  ideal: Outliers only

figures:
  mansse: {y: mansse, x: threshold, lines: [outlier_probability], log: y, caption: Final error (Figure 2.22).}
  rejection_by_threshold:
    y: rejection_rate
    x: threshold
    lines: [outlier_probability]
    references: []
    caption: Frequency of rejection (Figure 2.23).
  rejection_by_probability:
    y: rejection_rate
    x: outlier_probability
    lines: [threshold]
    caption: Frequency of rejection (Figure 2.24).

claims:
  - text: For τ from 0.3 to 0.5, the error hardly depends on the outliers (read as within 15%).
    where: {threshold: [0.3, 0.4, 0.5], outlier_probability: 0.1}
    about: {where: {outlier_probability: 0.0}}
    tolerance: 15%
  - text: With outliers, τ = 0.4 beats accepting everything.
    where: {threshold: 0.4, outlier_probability: {min: 0.02}}
    below: {where: {threshold: 0.0}}
  - {text: A very low τ rejects almost nothing (read as under 5%)., metric: rejection_rate, where: {threshold: [0.0, 0.1]}, below: 0.05}
  - {text: A very high τ rejects almost everything (read as over 95%)., metric: rejection_rate, where: {threshold: 0.7}, above: 0.95}
  - text: With τ = 0.3 or 0.4, the frequency of rejection is the outlier probability (read as within 0.02).
    metric: rejection_rate
    where: {threshold: [0.3, 0.4]}
    about: ideal
    tolerance: 0.02
