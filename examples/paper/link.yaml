defaults: [shared]
problem: {_target_: receivers.link}
grid: {snr_db: [0, 2, 4, 6, 8, 10, 12, 14, 16, 18]}
metrics:
  ber: {_target_: receivers.bit_errors, aggregate: rate}
realizations: 300

labels:
  linear: {text: Linear, tex: 'Linear, $g(x) = x$'}
  sign: {text: Sign, tex: 'Sign, $g(x) = \mathrm{sgn}\,x$~\cite{kassam1988}'}
  limiter: {text: Limiter, tex: 'Limiter, $|g(x)| \le 2$~\cite{huber1964}'}
  snr_db: {text: SNR (dB), tex: '$E_b/N_0$ (dB)'}
  ber: Bit error rate

figures:
  ber: {log: y, size: [3.5, 2.7], legend: lower left, ylim: [1e-7, 1], hlines: [1e-2]}

tables:
  gain:
    crossing: {level: 1e-2, along: snr_db}
    digits: 2
    caption: What clipping gains
    label: tab:gain
