defaults: [demixing]
description: Demixing spikes and cosines through a saturating link, against the noise level.
notes:
  - This study is modelled on the paper and is not a reproduction. Its sizes, link and line search are this project's choices.
  - DST and the NlcdLASSO solver are reconstructions. The link-blind LASSO is an added baseline.
  - Strong noise puts many values outside the range of tanh. The loss then falls without bound, and DST ends at its cap, far from the signal.

problem: {link: tanh, sparsity: 5}

grid:
  sparsity: null
  measurements: [150, 300]
  noise_std: [0.01, 0.03, 0.1, 0.3]

figures:
  phase: null
  time: null
  cosine: {x: noise_std, log: x}
  error: {y: coef_error, x: noise_std, log: [x, y], caption: Coefficient error of the methods that know the link.}

claims:
  - {text: DHT's error grows with the noise., metric: coef_error, method: dht, rises: noise_std}
  - {text: DHT's error falls with more measurements., metric: coef_error, method: dht, falls: measurements}
  - text: Up to a noise level of 0.1, DHT is the most accurate.
    method: dht
    above: others
    where: {noise_std: {max: 0.1}}
  - {text: At 0.3 it still is., method: dht, above: others, where: {noise_std: 0.3}}
  - {text: OneShot is more accurate than NlcdLASSO., method: oneshot, above: nlcd_lasso, over: mean}
