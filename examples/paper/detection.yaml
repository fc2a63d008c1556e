defaults: [shared]
problem: {_target_: receivers.detection}
grid:
  n: [8, 16, 64]
  impulses: [0, 0.1]
  amplitude: [0, 0.2, 0.4, 0.6, 0.8, 1]
metrics:
  power: {_target_: receivers.detected, better: higher}
  size: {_target_: receivers.false_alarm, better: {near: 0.05}}
realizations: 4000

labels:
  amplitude: {text: Amplitude θ, tex: 'Amplitude $\theta$'}
  power: Power

figures:
  power:
    y: power
    x: amplitude
    where: {n: 16}
    letters: true
    size: [3.5, 2]

tables:
  sizes:
    value: size
    where: {amplitude: 0}
    rows: [n]
    columns: [impulses, estimator]
    percent: true
    digits: 1
    errors: none
    bold: false
    caption: {text: Sizes of the 5% tests, tex: 'Sizes of the tests at $\alpha = 5\%$'}
    label: tab:sizes
