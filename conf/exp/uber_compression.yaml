description: Compressing a day of Uber pickups, clean and with outliers.
source: Chachlakis 2021, Figures 2.14-2.16
notes:
  - The data are those at problem.path, by default FROSTT's Uber Pickups.
  - The hours are left uncompressed. RTTD is a reconstruction that has not been checked against its paper.
  - The thesis's text gives no settings for HoRPCA here, so it has the best ones of Figure 2.10, λ = 0.6 and μ = 300.

problem:
  _target_: rbench.suites.tucker.applications.pickups.compression
  path: {_call_: rbench.datasets.fetch, name: uber}
  day: 1
  cells: 86

grid:
  outliers: [0, 12]
  d: [2, 4, 6, 8, 10]

methods:
  hosvd: {_target_: rbench.suites.tucker.hosvd, ranks: &ranks [null, "${grid.d}", "${grid.d}"]}
  hooi: {_target_: rbench.suites.tucker.hooi, ranks: *ranks}
  l1hosvd: {_target_: rbench.suites.tucker.l1hosvd, ranks: *ranks}
  l1hooi: {_target_: rbench.suites.tucker.l1hooi, ranks: *ranks}
  horpca_hosvd: {_target_: rbench.suites.tucker.horpca_hosvd, ranks: *ranks, sparsity: 0.6, mu: 300}
  rttd: {_target_: rbench.suites.tucker.rttd, ranks: *ranks, mu: 0.0038}

metrics:
  nre: {_target_: rbench.suites.tucker.tensors.nse, range: [0, null]}
  ratio: {_target_: rbench.suites.tucker.applications.pickups.compression_ratio, better: none}

examples:
  counts:
    _target_: rbench.suites.tucker.applications.pickups.log_counts
    hours: &hours [1, 7, 13, 20]
    dims: [hour, row, column]
    coords: {hour: *hours}

baseline: hooi
realizations: 20
paper_realizations: 1000

labels:
  hosvd: HOSVD
  hooi: HOOI
  l1hosvd: L1-HOSVD
  l1hooi: L1-HOOI
  horpca_hosvd: HoRPCA + HOSVD
  rttd: RTTD, μ = 0.0038
  nre: Normalised reconstruction error
  ratio: Compression ratio
  outliers: Outliers
  hour: Hour

figures:
  nre: {y: nre, x: ratio, along: d, log: y, caption: Error against compression (Figures 2.15 and 2.16).}
  counts:
    kind: image
    value: counts
    methods: [hosvd]
    where: {outliers: first, d: first}
    facet: [estimator, hour]
    caption: The clean counts, on a logarithmic scale (Figure 2.14).

claims:
  - text: On clean data, standard Tucker is at least as good as the other methods.
    given: &uber {problem.path.name: uber}
    method: hooi
    where: {outliers: 0}
    at_most: [l1hosvd, l1hooi, horpca_hosvd, rttd]
  - {text: "On clean data, more compression costs accuracy.", given: *uber, where: {outliers: 0}, falls: d}
  - text: With outliers, more compression lowers every method's error.
    given: *uber
    where: {outliers: 12}
    rises: d
  - text: With outliers, L1-HOSVD is the best up to a ratio of 123 (d = 4).
    given: *uber
    method: l1hosvd
    where: {outliers: 12, d: {min: 4}}
    below: others
  - text: With outliers, L1-HOOI is the best at a ratio of 308 (d = 2).
    given: *uber
    method: l1hooi
    where: {outliers: 12, d: 2}
    below: others
