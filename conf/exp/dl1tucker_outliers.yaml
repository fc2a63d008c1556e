defaults: [dl1tucker]
description: Tracking Tucker bases through random outliers and a change of subspace, with D-Tucker.
source: Chachlakis 2021, Figures 2.29 and 2.30

problem: {length: 160, change_after: 75, outlier_at: null, outlier_probability: 0.1, clean: 2}

methods:
  dtucker:
    _target_: rbench.suites.tucker.streams.dl1tucker
    rank: ${problem.rank}
    batch: ${methods.dl1tucker.batch}
    memory: ${methods.dl1tucker.memory}
    window: ${methods.dl1tucker.window}
    threshold: ${methods.dl1tucker.threshold}
    solver: svd

metrics: {update_seconds: null}
baseline: dtucker
realizations: 2000
labels: {dtucker: D-Tucker}

figures:
  mansse: {caption: Subspace error (Figure 2.29).}
  reliability: {facet: [estimator], caption: Reliability and frequency of rejection (Figure 2.30).}
  time: null

claims:
  - text: D-L1-Tucker has less error than DTA, LRUT and HOSVD, except while it adapts to the change.
    method: dl1tucker
    below: [dta_short, dta_long, lrut, hosvd]
    where: {t: [10, 25, 50, 75, 90, 120, 160]}
  - text: Outliers degrade DTA until it reaches a plateau.
    method: [dta_short, dta_long]
    where: {t: 75}
    above: {where: {t: 2}}
  - text: D-Tucker's error creeps up as outliers pass its check.
    method: dtucker
    where: {t: 75}
    above: {where: {t: 15}}
  - text: Before the change, D-L1-Tucker has less error than D-Tucker.
    method: dl1tucker
    below: dtucker
    where: {t: {min: 40, max: 75}}
    over: mean
  - text: D-L1-Tucker recovers after the change (read as to within 25%).
    method: dl1tucker
    where: {t: 160}
    at_most: {where: {t: 75}}
    tolerance: 25%
  - text: D-Tucker fails to recover (read as ending at twice its earlier error or more).
    method: dtucker
    where: {t: 160}
    above: {where: {t: 75}}
    factor: 2
  - text: Before the change, the two reject almost equally often (read as within 0.02).
    metric: rejected
    method: dl1tucker
    about: dtucker
    tolerance: 0.02
    where: {t: {min: 3, max: 75}}
    over: mean
