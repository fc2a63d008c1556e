description: Bit error rates of two ways to combine two antennas.
problem: {_target_: link.problem}
grid: {snr_db: [0, 3, 6, 9, 12, 15, 18]}
methods:
  selection: {_target_: link.strongest_antenna}
  mrc: {_target_: link.maximal_ratio}
metrics:
  ber: {_target_: link.bit_errors, aggregate: rate}
references:
  theory: {_target_: link.maximal_ratio_theory}
realizations: 100000  # the cap
events: 200
floor: 1e-6
labels: {selection: Selection, mrc: Maximal ratio, theory: "Maximal ratio, theory", ber: BER, snr_db: SNR (dB)}
figures:
  ber: {x: snr_db, log: y}
tables:
  gain: {crossing: {level: 1e-3, along: snr_db}}
claims:
  - {text: Maximal ratio combining follows its closed form., method: mrc, matches: theory}
