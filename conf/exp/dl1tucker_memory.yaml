description: D-L1-Tucker's error against the size of its memory.
source: Chachlakis 2021, Figure 2.21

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
  memory: [5, 10, 15, 20]
  setting:
    values: [open, tuned, strict, strictest]
    zip: {outlier_probability: [0.1, 0.06, 0.1, 0.06], threshold: [0.0, 0.4, 0.6, 0.7]}

methods:
  dl1tucker: {_target_: rbench.suites.tucker.streams.dl1tucker, rank: "${problem.rank}", batch: 5, window: 0}

metrics:
  mansse: {_target_: rbench.suites.tucker.streams.final_mansse, range: [0, 1]}

realizations: 600
paper_realizations: 3000

labels:
  dl1tucker: D-L1-Tucker
  memory: Memory size
  mansse: Final MANSSE
  setting: Setting
  open: τ = 0, 10% outliers
  tuned: τ = 0.4, 6% outliers
  strict: τ = 0.6, 10% outliers
  strictest: τ = 0.7, 6% outliers

figures:
  mansse: {y: mansse, x: memory, lines: [setting], log: y, caption: Final error (Figure 2.21).}

claims:
  - text: With τ of 0.6 or more, the memory hardly matters (read as within 5%).
    where: {setting: [strict, strictest], memory: 20}
    about: {where: {memory: 5}}
  - {text: "With τ = 0, a larger memory lowers the error.", where: {setting: open}, falls: memory}
  - text: τ = 0.4 beats accepting everything, at every memory size.
    where: {setting: tuned}
    below: {where: {setting: open}}
  - text: τ = 0.4 beats τ = 0.6, at every memory size.
    where: {setting: tuned}
    below: {where: {setting: strict}}
  - text: τ = 0.4 beats τ = 0.7, at every memory size.
    where: {setting: tuned}
    below: {where: {setting: strictest}}
