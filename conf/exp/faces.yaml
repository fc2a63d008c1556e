description: Learning features and an SVM from a stream of face images, clean and noisy.
source: Chachlakis 2021, Figure 2.34
notes:
  - The data are those at problem.path, by default Extended Yale B (Georghiades, Belhumeur and Kriegman 2001).
  - The thesis gives neither the SVM's settings nor OSTD's features. The SVM is linear, with C = 1 on pixels scaled to 0-1.
  - The printed noise has mean 2 and variance 5, which is faint on the scale 0-255. The variance of 10,000 is not in the thesis.

problem:
  _target_: rbench.suites.tucker.applications.faces.problem
  path: {_call_: rbench.datasets.fetch, name: yale}
  classes: [yaleB02, yaleB23]
  size: [96, 84]
  train: 45
  test: 19
  noisy: true
vars:
  ranks: [15, 6]
  at: [5, 10, 15, 20, 30, 40, 50, 70, 90]

grid:
  noise_variance: [0, 5, 10000]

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
  noise_variance: Noise variance

figures:
  accuracy: {y: accuracy, x: t, caption: Accuracy as training images arrive (Figure 2.34).}

claims:
  - text: On clean images, all methods are almost identical (read as within 3 points).
    given: &yale {problem.path.name: yale}
    method: [dl1tucker, dta, ostd]
    where: {noise_variance: 0}
    over: mean
    about: svm
    tolerance: 0.03
  - {text: Accuracy rises as images arrive., given: *yale, where: {noise_variance: 0}, rises: t}
  - {text: It tends to 1 (read as over 0.95 at the end)., given: *yale, where: {noise_variance: 0, t: last}, above: 0.95}
  - text: The printed noise harms the SVM on the pixels (read as by at least a point).
    given: *yale
    method: svm
    where: {noise_variance: 5}
    over: mean
    below: {where: {noise_variance: 0}}
    by: 0.01
  - text: With that noise, the compressing methods beat it early on.
    given: *yale
    method: [dl1tucker, dta, ostd]
    where: {noise_variance: 5, t: {max: 30}}
    over: mean
    above: svm
