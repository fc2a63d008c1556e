description: Tracking Tucker bases through one outlier and then a change of subspace.
source: Chachlakis 2021, Figures 2.26-2.28
notes:
  - LRUT is reconstructed from the thesis's description and has not been checked against its paper.
  - The first two updates of D-L1-Tucker report the bases of its first batch, whose whole cost falls on the second.

problem:
  _target_: rbench.suites.tucker.streams.problem
  order: 3
  dim: 10
  rank: 3
  length: 100
  snr_db: -6
  onr_db: 18
  outlier_at: 45
  change_after: 70

methods:
  dl1tucker:
    _target_: rbench.suites.tucker.streams.dl1tucker
    rank: ${problem.rank}
    batch: 2
    memory: 12
    window: 4
    threshold: median
  dta_short: {_target_: rbench.suites.tucker.streams.dta, rank: "${problem.rank}", forgetting: 0.2}
  dta_long: {_target_: rbench.suites.tucker.streams.dta, rank: "${problem.rank}", forgetting: 0.8}
  # The usual tolerance of HOOI. A tighter one makes LRUT slower and no more accurate.
  lrut: {_target_: rbench.suites.tucker.streams.lrut, rank: "${problem.rank}", tol: 1.0e-4}
  hosvd: {_target_: rbench.suites.tucker.streams.instant_hosvd, rank: "${problem.rank}"}

metrics:
  mansse:
    _target_: rbench.suites.tucker.streams.mansse
    dims: [t]
    coords: {t: {start: 1, step: 1}}
    range: [0, 1]
  reliability:
    _target_: rbench.suites.tucker.streams.reliability
    dims: [t]
    coords: {t: {start: 1, step: 1}}
    range: [0, 1]
    better: none
    finite: false
  rejected:
    _target_: rbench.suites.tucker.streams.rejected
    dims: [t]
    coords: {t: {start: 1, step: 1}}
    range: [0, 1]
    better: none
  update_seconds:
    _target_: rbench.suites.tucker.streams.update_seconds
    dims: [t]
    coords: {t: {start: 1, step: 1}}
    range: [0, null]
    aggregate: median
    timing: true

baseline: dta_long
realizations: 4000
paper_realizations: 20000

labels:
  dl1tucker: D-L1-Tucker
  dta_short: DTA, λ = 0.2
  dta_long: DTA, λ = 0.8
  lrut: LRUT
  hosvd: Instantaneous HOSVD
  t: Update index
  mansse: MANSSE
  reliability: Reliability
  rejected: Frequency of rejection
  update_seconds: Time of an update (s)

figures:
  mansse: {y: mansse, x: t, log: y, caption: Subspace error (Figure 2.26).}
  reliability:
    y: [reliability, rejected]
    x: t
    lines: [metric]
    caption: Reliability and frequency of rejection (Figure 2.27).
  time: {y: update_seconds, x: t, log: y, caption: Median time of each update (Figure 2.28).}

claims:
  - text: D-L1-Tucker has the least error until the subspaces change.
    method: dl1tucker
    below: others
    where: {t: {min: 3, max: 70}}
  - text: The outlier harms every other method (read as at least doubling its error).
    method: [dta_short, dta_long, lrut, hosvd]
    where: {t: 45}
    above: {where: {t: 44}}
    factor: 2
  - text: D-L1-Tucker is unaffected by the outlier (read as a change under 0.005).
    method: dl1tucker
    where: {t: 45}
    about: {where: {t: 44}}
    tolerance: 0.005
  - text: Instantaneous HOSVD recovers after one measurement (read as within 5%).
    method: hosvd
    where: {t: 46}
    about: {where: {t: 44}}
  - {text: DTA recovers sooner with λ = 0.2 than with 0.8., method: dta_short, below: dta_long, where: {t: 50}}
  - {text: DTA's plateau is higher with λ = 0.2., method: dta_short, above: dta_long, where: {t: {min: 20, max: 44}}}
  - text: LRUT is back on its plateau ten measurements after the outlier (read as within 5%).
    method: lrut
    where: {t: 55}
    about: {where: {t: 44}}
  - text: D-L1-Tucker's error is high while its window fills (read as over 0.5).
    method: dl1tucker
    where: {t: [71, 72, 73]}
    above: 0.5
  - text: It then recovers, and has the least error again.
    method: dl1tucker
    below: others
    where: {t: {min: 75}}
  - text: Each method reaches the same plateau in both subspaces (read as within 10%).
    where: {t: 100}
    about: {where: {t: 44}}
    tolerance: 10%
  - text: The outlier and the four measurements after the change are rejected almost surely (read as over 95%).
    metric: rejected
    method: dl1tucker
    where: {t: [45, 71, 72, 73, 74]}
    above: 0.95
  - text: A nominal measurement's reliability is about 0.2 (read as within 0.02).
    metric: reliability
    method: dl1tucker
    where: {t: {min: 15, max: 44}}
    about: 0.2
    tolerance: 0.02
  - text: D-L1-Tucker takes less time at the outlier, which it discards.
    metric: update_seconds
    method: dl1tucker
    where: {t: 45}
    below: {where: {t: 44}}
  - text: LRUT takes more time at the outlier.
    metric: update_seconds
    method: lrut
    where: {t: 45}
    above: {where: {t: 44}}
