defaults: [coprime_mse]
description: Selection against averaging as sources are added, with their closed-form errors.
source: Chachlakis 2021, Figure 4.3
problem: {snapshots: 30}
grid:
  snapshots: null
  sources: [1, 2, 3, 4, 5, 6, 7]
metrics: {sse: null, sse_signed: null, median_error: null}
figures:
  matrix: {x: sources, caption: Simulated and closed-form errors (Figure 4.3).}
  subspace: null
  doa: {y: [rmse, unresolved], x: sources, caption: "MUSIC's RMSE, and how often it finds too few sources."}
claims:
  - {text: Selection's closed form matches simulation., method: selection, matches: selection_theory}
  - {text: Averaging's closed form matches simulation., method: averaging, matches: averaging_theory}
  - {text: Averaging has the lower MSE throughout., method: averaging, below: selection}
  - {text: The gap grows with the number of sources., method: selection, minus: averaging, rises: sources}
