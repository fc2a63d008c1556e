# Defaults of every run. A study file, then the command line, override them.
defaults:
  - cluster: local
  - _self_

realizations: 100
seed: 0
out: null        # storage/<name>/<fingerprint>
only: null       # a list of methods to run; null is all
timeout: null    # seconds that one cell may take
precision: null  # stop a grid point once its intervals are this tight, relative to the value
retry: false     # compute failed cells again
