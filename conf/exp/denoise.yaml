description: Recovering your own tensor (problem.path=FILE) from a copy with outliers.
notes:
  - The truth is the file itself, so the error without outliers is what the ranks alone lose.
  - Unless problem.ranks gives them, the ranks are chosen from the clean tensor. They are listed under Settings.

problem:
  _target_: rbench.suites.tucker.applications.denoise.problem
  path: null
  key: null
  ranks: {_call_: rbench.suites.tucker.applications.denoise.default_ranks, path: "${..path}", key: "${..key}"}
  fraction: 0.001

grid: {strength: [0, 10, 30, 100]}

methods:
  hosvd: {_target_: rbench.suites.tucker.hosvd, ranks: "${problem.ranks}"}
  hooi: {_target_: rbench.suites.tucker.hooi, ranks: "${problem.ranks}"}
  l1hosvd: {_target_: rbench.suites.tucker.l1hosvd, ranks: "${problem.ranks}"}
  l1hooi: {_target_: rbench.suites.tucker.l1hooi, ranks: "${problem.ranks}"}

metrics:
  mnse: {_target_: rbench.suites.tucker.tensors.nse, range: [0, null]}

baseline: hooi
realizations: 10
paper_realizations: 100  # it has no source; for jobs that ask for the published count

labels:
  hosvd: HOSVD
  hooi: HOOI
  l1hosvd: L1-HOSVD
  l1hooi: L1-HOOI
  strength: Outlier size (standard deviations of the data)
  mnse: MNSE

figures:
  mnse: {y: mnse, x: strength, log: y, caption: Error against the size of the outliers.}
