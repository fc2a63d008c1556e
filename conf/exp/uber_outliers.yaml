defaults: [uber_compression]
description: Compressing a day of Uber pickups, against the number of outliers.
source: Chachlakis 2021, Figure 2.17

grid:
  outliers: [0, 3, 6, 9, 12]
  d: [3]

examples: {counts: null}
realizations: 40

figures:
  nre: {y: nre, x: outliers, along: null, caption: Error against the number of outliers (Figure 2.17).}
  counts: null

claims:
  - {text: Every method's error grows with the outliers., given: &uber {problem.path.name: uber}, rises: outliers}
  - {text: "With any outliers, L1-HOSVD is the best.", given: *uber, method: l1hosvd, where: {outliers: {min: 1}}, below: others}
  - text: L1-HOOI and RTTD are almost identical (read as within 10%).
    given: *uber
    method: l1hooi
    where: {outliers: {min: 1}}
    about: rttd
    tolerance: 10%
  - text: With any outliers, standard Tucker is worse than the L1 methods.
    given: *uber
    method: [hosvd, hooi]
    where: {outliers: {min: 1}}
    above: [l1hosvd, l1hooi]
