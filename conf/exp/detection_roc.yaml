defaults: [detection]
description: Detection against the false-alarm rate at 10 dB, for two ranks of interference.

vars: {pfa: [0.01, 0.02, 0.05, 0.1, 0.2]}

problem: {snr_db: [10], rank: null}

grid:
  rank: [7, 14]

metrics:
  pd: {aggregate: {dims: [pfa, snr_db], coords: {pfa: "${vars.pfa}"}}}
  false_alarms: {aggregate: {dims: [pfa], coords: {pfa: "${vars.pfa}"}}}
  threshold: {aggregate: {dims: [pfa], coords: {pfa: "${vars.pfa}"}}}

realizations: 2000
paper_realizations: 2000

figures:
  detection: {x: pfa, log: x, caption: Receiver operating characteristics at 10 dB.}
  calibration: {x: pfa, log: [x, y]}

claims:
  - {text: The matched filter follows its closed form., method: matched_filter, matches: matched_filter_theory}
  - {text: The GLRT with the true subspace follows its closed form., method: oracle, matches: oracle_theory}
  - {text: Every threshold gives the false-alarm rate asked for., metric: false_alarms, matches: nominal}
  - {text: Every SBL detector beats OMP and the trusted prior., method: [sbl, ka_fixed, ka_learned], above: [omp, prior]}
  - {text: At rank 7 plain SBL finds over 99% of the atoms., metric: recall, method: sbl, where: {rank: 7}, above: 0.99}
  - {text: At rank 14 partial knowledge improves on it., method: [ka_fixed, ka_learned], where: {rank: 14}, above: sbl, over: mean}
