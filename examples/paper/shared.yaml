# What both studies share: the receivers, and how they look in the paper.
methods:
  linear: {_target_: receivers.correlate}
  sign: {_target_: receivers.correlate, limit: 1e-9}
  limiter: {_target_: receivers.correlate, limit: 2}

style:
  sheet: journal.mplstyle
  size: [3.5, 2.4]
  methods:
    limiter: {color: crimson, marker: o, linestyle: "-"}
    linear: {color: black, marker: s, linestyle: "--"}
    sign: {marker: "^"}

labels:
  linear: Linear
  sign: Sign
  limiter: Limiter
  n: {text: n, tex: '$n$'}
  impulses: {text: ε, tex: '$\varepsilon$'}
