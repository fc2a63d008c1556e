description: Learning features and an SVM from a stream of face images, clean and noisy.
source: Chachlakis 2021, Figure 2.34
notes:
  - The data are those at problem.path, by default Extended Yale B (Georghiades, Belhumeur and Kriegman 2001).
  - The thesis gives neither the SVM's settings nor OSTD's features. The SVM is linear, with C = 1 on pixels scaled to 0-1.
  - The noise is as printed, with mean 2 and variance 5 on the scale 0-255, which is faint.

problem:
  _target_: rbench.suites.tucker.applications.faces.problem
  path: {_call_: rbench.datasets.fetch, name: yale}
  classes: [yaleB02, yaleB23]
  size: [96, 84]
  train: 45
  test: 19
vars:
  ranks: [15, 6]
  at: [5, 10, 15, 20, 30, 40, 50, 70, 90]

grid:
  noisy: {values: {clean: false, corrupted: true}}

methods:
  svm: {_target_: rbench.suites.tucker.applications.faces.uncompressed, at: "${vars.at}"}
  dl1tucker:
    _target_: rbench.suites.tucker.applications.faces.tracked
    tracker: {_target_: rbench.suites.tucker.streams.dl1tucker, batch: 5, memory: 10, window: 0}
    ranks: ${vars.ranks}
    at: ${vars.at}
  dta:
    _target_: rbench.suites.tucker.applications.faces.tracked
    tracker: {_target_: rbench.suites.tucker.streams.dta, forgetting: 0.33}
    ranks: ${vars.ranks}
    at: ${vars.at}
  ostd: {_target_: rbench.suites.tucker.applications.faces.ostd, at: "${vars.at}"}

metrics:
  accuracy:
    _target_: rbench.suites.tucker.applications.digits.accuracy
    dims: [t]
    coords: {t: "${vars.at}"}
    better: higher
    range: [0, 1]

baseline: svm
realizations: 60
paper_realizations: 300

labels:
  svm: SVM on the pixels
  dl1tucker: D-L1-Tucker
  dta: DTA, λ = 0.33
  accuracy: Accuracy
  ostd: OSTD
  t: Update index
  noisy: Training images

figures:
  accuracy: {y: accuracy, x: t, caption: Accuracy as training images arrive (Figure 2.34).}

claims:
  - text: On clean images, all methods are almost identical (within 3 points).
    given: &yale {problem.path.name: yale}
    method: [dl1tucker, dta, ostd]
    where: {noisy: clean}
    over: mean
    about: svm
    tolerance: 0.03
  - {text: Accuracy rises as images arrive., given: *yale, where: {noisy: clean}, rises: t}
  - {text: It tends to 1 (over 0.95 at the end)., given: *yale, where: {noisy: clean, t: last}, above: 0.95}
  - text: Noise costs the SVM on the pixels at least a point.
    given: *yale
    method: svm
    where: {noisy: corrupted}
    over: mean
    below: {where: {noisy: clean}}
    by: 0.01
  - text: With noise, the compressing methods beat it early on.
    given: *yale
    method: [dl1tucker, dta, ostd]
    where: {noisy: corrupted, t: {max: 30}}
    over: mean
    above: svm
