defaults: [detection]
description: Detection at 10 dB as the prior loses true atoms and gains wrong ones.

problem: {snr_db: [10], miss: null, wrong: null}

grid:
  miss: [0, 3, 7]
  wrong: [0, 3, 10]

realizations: 500
paper_realizations: 500

figures:
  calibration: null
  detection: {x: miss, caption: Detection at 10 dB. Only the trusted prior and the knowledge-aided detectors use the prior.}

claims:
  - {text: A correct prior is as good as the true subspace., method: prior, where: {miss: 0, wrong: 0}, matches: oracle_theory}
  - text: Trusting a prior that lacks atoms is worse than having none.
    method: prior
    where: {miss: [3, 7]}
    below: sbl
  - text: The knowledge-aided detectors survive such a prior.
    method: [ka_fixed, ka_learned]
    where: {miss: [3, 7]}
    above: prior
  - {text: With a correct prior it is better to hold the belief fixed., method: ka_fixed, where: {miss: 0, wrong: 0}, above: ka_learned}
  - {text: With the worst prior it is better to learn it., method: ka_learned, where: {miss: 7, wrong: 10}, above: ka_fixed}
