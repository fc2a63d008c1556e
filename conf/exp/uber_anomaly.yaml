description: Telling Saturdays from weekdays by the reliability of each day's Uber pickups.
source: Chachlakis 2021, Figure 2.37
notes:
  - The data are those at problem.path, by default FROSTT's Uber Pickups, whose first day is a Tuesday.
  - The thesis's square around Manhattan is taken to be the one with the most pickups.
  - Realizations differ only by the random starting bases. D-Tucker is not in the thesis's figure.
  - The threshold is fixed by the first five weekdays, so it misjudges later ones if demand drifts. The AUC needs no threshold.

problem:
  _target_: rbench.suites.tucker.applications.pickups.anomalies
  path: {_call_: rbench.datasets.fetch, name: uber}
  side: 250
  first_day: tuesday
  known: 5

methods:
  dl1tucker: {_target_: rbench.suites.tucker.applications.pickups.dl1tucker, rank: 10, memory: 5}
  dtucker:
    _target_: rbench.suites.tucker.applications.pickups.dl1tucker
    rank: ${methods.dl1tucker.rank}
    memory: ${methods.dl1tucker.memory}
    solver: svd

metrics:
  accuracy: {_target_: rbench.suites.tucker.applications.pickups.balanced_accuracy, better: higher, range: [0, 1]}
  auc: {_target_: rbench.suites.tucker.applications.pickups.auc, better: higher, range: [0, 1]}
  flagged:
    _target_: rbench.suites.tucker.applications.pickups.flagged
    dims: [weekday]
    coords: {weekday: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]}
    range: [0, 1]
    better: none
    finite: false
  reliability: &daily
    _target_: rbench.suites.tucker.applications.pickups.reliability
    dims: [t]
    coords: {t: {start: 1, step: 1}}
    range: [0, 1]
    better: none
    finite: false
  saturdays: {<<: *daily, day: saturday}
  tau: {<<: *daily, _target_: rbench.suites.tucker.applications.pickups.threshold}

baseline: dtucker
realizations: 100
paper_realizations: 300

labels:
  dl1tucker: D-L1-Tucker
  dtucker: D-Tucker
  accuracy: Balanced accuracy
  auc: AUC, Saturdays against weekdays
  flagged: Share of days flagged
  reliability: Reliability
  saturdays: Saturdays
  tau: Threshold
  t: Day
  weekday: Day of the week

figures:
  reliability:
    y: [reliability, saturdays, tau]
    x: t
    lines: [metric]
    methods: [dl1tucker]
    ylabel: Reliability
    size: [7.16, 2.4]
    caption: Each day's reliability (Figure 2.37).
  flagged: {y: flagged, x: weekday, caption: The share of days below the threshold.}

claims:
  - text: Saturdays are flagged quite consistently (read as over 90%).
    given: &uber {problem.path.name: uber}
    metric: flagged
    method: dl1tucker
    where: {weekday: Sat}
    above: 0.9
  - text: Almost all weekdays pass (read as over 90%).
    given: *uber
    metric: flagged
    method: dl1tucker
    where: {weekday: [Mon, Tue, Wed, Thu, Fri]}
    over: mean
    below: 0.1
