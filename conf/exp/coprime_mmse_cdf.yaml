defaults: [coprime_mmse]
description: The distribution of the error of MMSE, selection and averaging combining, at 10 snapshots.
source: Chachlakis 2021, Figures 4.7 and 4.8
problem: {snapshots: 10}
grid:
  snapshots: null
  array:
    values: [small_5, small_7, large_7, large_9]
    zip: {n: [3, 3, 5, 5], sources: [5, 7, 7, 9]}
labels:
  small_5: (2, 3), 5 sources
  small_7: (2, 3), 7 sources
  large_7: (2, 5), 7 sources
  large_9: (2, 5), 9 sources
figures:
  matrix: null
  theory: null
  doa: null
  cdf_small:
    kind: cdf
    x: nmse
    log: x
    where: {array: [small_5, small_7]}
    facet: [array, prior]
    caption: Distribution of the normalised error for the (2, 3) array (Figure 4.7).
  cdf_large:
    kind: cdf
    x: nmse
    log: x
    where: {array: [large_7, large_9]}
    facet: [array, prior]
    caption: Distribution of the normalised error for the (2, 5) array (Figure 4.8).
claims:
  - {text: MMSE has the lowest NMSE for every array and prior., method: mmse, below: [selection, averaging]}
  - {text: Averaging outperforms selection., method: averaging, below: selection}
  - text: On the (2, 3) array, MMSE's lead is greatest for U(-45, 30).
    method: averaging
    minus: mmse
    where: {array: [small_5, small_7], prior: [wide, normal]}
    below: {where: {prior: lopsided}}
  - text: For that prior, its lead is greater with 7 sources than with 5.
    method: averaging
    minus: mmse
    where: {array: small_7, prior: lopsided}
    above: {where: {array: small_5}}
