description: Detecting a signal in low-rank interference with a partly wrong prior, against SNR.
source: Modelled on Li et al. 2017
notes:
  - This study is modelled on the paper and is not a reproduction. The statistic and the SBL updates are reconstructions; the sizes and the least-squares refit are this project's choices.
  - Each realization draws a calibration snapshot, which sets the thresholds, and independent test snapshots. The intervals include the noise of the thresholds.
  - A false-alarm rate needs at least 20 / rate realizations, so 400 for 0.05. With fewer it has no values.

vars: {pfa: 0.05}

problem:
  _target_: rbench.suites.detection.problem
  snr_db: [0, 5, 10, 15, 20]
  length: 32
  rank: 14
  miss: 3
  wrong: 3

methods:
  matched_filter: {_target_: rbench.suites.detection.matched_filter, oracle: true}
  oracle: {_target_: rbench.suites.detection.oracle, oracle: true}
  prior: {_target_: rbench.suites.detection.prior}
  omp: {_target_: rbench.suites.detection.omp}
  sbl: {_target_: rbench.suites.detection.sbl}
  ka_fixed: {_target_: rbench.suites.detection.ka_fixed}
  ka_learned: {_target_: rbench.suites.detection.ka_learned}

metrics:
  pd:
    _target_: rbench.suites.detection.statistics
    dims: [sample]
    aggregate:
      _target_: rbench.suites.detection.detection_rate
      pfa: ${vars.pfa}
      dims: [snr_db]
      coords: {snr_db: "${problem.snr_db}"}
    better: higher
    range: [0, 1]
  false_alarms:
    _target_: rbench.suites.detection.statistics
    dims: [sample]
    aggregate: {_target_: rbench.suites.detection.false_alarm_rate, pfa: "${vars.pfa}"}
    better: none
    range: [0, 1]
  threshold:
    _target_: rbench.suites.detection.statistics
    dims: [sample]
    aggregate: {_target_: rbench.suites.detection.threshold, pfa: "${vars.pfa}"}
    better: none
  recall: {_target_: rbench.suites.detection.recall, better: higher, range: [0, 1]}

references:
  nominal: {_target_: rbench.suites.detection.nominal_pfa, metric: false_alarms, pfa: "${vars.pfa}"}
  matched_filter_theory:
    _target_: rbench.suites.detection.matched_filter_pd
    metric: pd
    snr_db: ${problem.snr_db}
    pfa: ${vars.pfa}
  oracle_theory:
    _target_: rbench.suites.detection.oracle_pd
    metric: pd
    snr_db: ${problem.snr_db}
    pfa: ${vars.pfa}
    rank: ${problem.rank}
    length: ${problem.length}

baseline: sbl
realizations: 1000
paper_realizations: 1000

labels:
  matched_filter: Matched filter
  oracle: True subspace
  prior: Trusted prior
  omp: OMP
  sbl: SBL
  ka_fixed: Knowledge-aided, fixed
  ka_learned: Knowledge-aided, learned
  matched_filter_theory: Matched filter, theory
  oracle_theory: True subspace, theory
  nominal: Rate asked for
  snr_db: SNR (dB)
  rank: Interference rank
  miss: Atoms missing from the prior
  wrong: Wrong atoms
  pd: Probability of detection
  pfa: Probability of false alarm
  false_alarms: Achieved false-alarm rate
  threshold: Threshold
  recall: Share of true atoms found

figures:
  detection: {y: pd, x: snr_db, caption: Detection at a fixed false-alarm rate.}
  calibration: {y: false_alarms, caption: False alarms on snapshots that took no part in setting the thresholds.}

claims:
  # Higher up these two miss nothing, and a bootstrap of all hits has no spread to judge by.
  - text: The matched filter follows its closed form up to 10 dB.
    method: matched_filter
    where: {snr_db: {max: 10}}
    matches: matched_filter_theory
  - text: So does the GLRT with the true subspace.
    method: oracle
    where: {snr_db: {max: 10}}
    matches: oracle_theory
  - {text: Every threshold gives the false-alarm rate asked for., metric: false_alarms, matches: nominal}
  - text: At 10 dB, every SBL detector beats OMP and the trusted prior.
    method: [sbl, ka_fixed, ka_learned]
    where: {snr_db: 10}
    above: [omp, prior]
  - text: Partial knowledge improves on plain SBL.
    method: [ka_fixed, ka_learned]
    above: sbl
    over: mean
  - text: The detector that validates its prior comes within 0.15 of the one that knows the subspace.
    method: ka_learned
    about: oracle
    tolerance: 0.15
