defaults: [demixing]
description: Demixing spikes and cosines from the signs of the measurements.
notes:
  - This study is modelled on the paper and is not a reproduction. Its sizes and bases are this project's choices.
  - The NlcdLASSO solver is a reconstruction. The link-blind LASSO is an added baseline.
  - DHT and DST need a smooth link, so they take no part.

problem: {link: sign}

grid:
  sparsity: [5, 10]
  measurements: [100, 200, 400, 800, 1600]

methods: {dst: null, dht: null}
metrics: {success: null, coef_error: null}

figures:
  phase: null
  cosine: {log: x}
  time: {log: [x, y]}

claims:
  - {text: OneShot improves with the number of measurements., method: oneshot, rises: measurements}
  - text: With many measurements, OneShot is more accurate than NlcdLASSO.
    method: oneshot
    above: nlcd_lasso
    where: {measurements: {min: 800}}
  - {text: OneShot is more accurate than the link-blind LASSO., method: oneshot, above: lasso, over: mean}
