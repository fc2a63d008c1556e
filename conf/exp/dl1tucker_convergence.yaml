description: How far D-L1-Tucker's bases move at each update of a steady stream.
source: Chachlakis 2021, Figure 2.25

problem: {_target_: rbench.suites.tucker.streams.problem, order: 3, dim: 10, rank: 3, length: 100, snr_db: -6}

methods:
  dl1tucker:
    _target_: rbench.suites.tucker.streams.dl1tucker
    rank: ${problem.rank}
    batch: 2
    memory: 12
    window: 0
    threshold: median

metrics:
  change:
    _target_: rbench.suites.tucker.streams.change
    dims: [t]
    coords: {t: {start: 2, step: 1}}
    range: [0, 1]

realizations: 8000
paper_realizations: 20000
labels: {dl1tucker: D-L1-Tucker, t: Update index, change: Change of the bases}

figures:
  change:
    y: change
    x: t
    where: {t: {min: 3}}
    realization: 0
    caption: The mean change, and one realization's (Figure 2.25). A rejected measurement changes nothing.

claims:
  - text: Once the memory is full, the bases hardly change (read as by under a tenth of their first step).
    where: {t: 20}
    below: {where: {t: 3}}
    factor: 10
  - {text: The change then stays low (read as under 0.005)., where: {t: {min: 20}}, below: 0.005}
