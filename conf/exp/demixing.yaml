description: Phase transitions of demixing spikes and cosines through the link 2u + sin u.
source: Modelled on Soltani and Hegde 2017
notes:
  - This study is modelled on the paper and is not a reproduction. Its sizes, bases and line search are this project's choices.
  - DST and the NlcdLASSO solver are reconstructions. The link-blind LASSO is an added baseline.
  - OneShot and the two LASSOs find the signal only up to a factor, so they have no coefficient error.

problem: {_target_: rbench.suites.demixing.problem, length: 512, link: sin}

grid:
  sparsity: [5, 10, 20, 30]
  measurements: [50, 100, 150, 200, 300, 400]

methods:
  oneshot: {_target_: rbench.suites.demixing.oneshot}
  nlcd_lasso: {_target_: rbench.suites.demixing.nlcd_lasso}
  lasso: {_target_: rbench.suites.demixing.lasso}
  dst: {_target_: rbench.suites.demixing.dst}
  dht: {_target_: rbench.suites.demixing.dht}

metrics:
  cosine: {_target_: rbench.suites.demixing.cosine, better: higher, range: [-1, 1]}
  success: {_target_: rbench.suites.demixing.success, better: higher, range: [0, 1]}
  coef_error: {_target_: rbench.suites.demixing.coef_error, range: [0, null]}
  iterations: {_target_: rbench.suites.demixing.iterations, better: none}

baseline: nlcd_lasso
realizations: 50
paper_realizations: 50

labels:
  oneshot: OneShot
  nlcd_lasso: NlcdLASSO
  lasso: LASSO
  dst: DST
  dht: DHT
  sparsity: Sparsity
  measurements: Measurements
  noise_std: Noise level
  cosine: Cosine similarity
  success: Share with cosine above 0.99
  coef_error: Relative coefficient error
  iterations: Iterations

figures:
  phase: {kind: heatmap, value: success, x: measurements, y: sparsity, caption: Phase transitions.}
  cosine: {y: cosine, x: measurements, caption: Cosine between the estimate and the signal.}
  time: {y: seconds, x: measurements, log: y, caption: Time of one recovery.}

claims:
  - text: Knowing the link, DHT recovers the signal from far fewer measurements than its length.
    metric: success
    method: dht
    where: {sparsity: [5, 10], measurements: {min: 200}}
    above: 0.9
  - text: DHT succeeds more often than NlcdLASSO and the link-blind LASSO.
    metric: success
    method: dht
    above: [nlcd_lasso, lasso]
    over: mean
  - {text: DHT succeeds more often than DST., metric: success, method: dht, above: dst, over: mean}
  - {text: OneShot improves with the number of measurements., method: oneshot, rises: measurements}
  - {text: OneShot is more accurate than the convex methods., method: oneshot, above: [nlcd_lasso, lasso], over: mean}
  - text: OneShot is faster than the convex methods.
    metric: seconds
    method: oneshot
    below: [nlcd_lasso, lasso, dst]
    over: mean
