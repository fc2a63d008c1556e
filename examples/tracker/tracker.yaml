# Add a tracker in MATLAB code to a built-in study. Run: rbench examples/tracker/tracker.yaml
defaults: [dl1tucker]
methods:
  window: {_target_: window_hosvd.m, rank: "${problem.rank}", window: 5}
labels:
  window: HOSVD of the last 5
realizations: 200
