# Defaults of every run. A study file, then the command line, override them.
realizations: 100
seed: 0
out: null        # storage/<name>/<fingerprint>
only: null       # a list of methods to run; null is all
timeout: null    # seconds that one cell may take
precision: null  # stop a grid point once its intervals are this tight, relative to the value
events: null     # stop a method at a grid point once this many realizations have had an event
floor: null      # stop a method at a grid point once its upper bound is below this
retry: false     # compute failed cells again
keep: null       # a list of edited functions whose stored results still hold
reuse: null      # a list of results folders to take cells from
estimates: null  # store all estimates (true) or none (false); null stores those that are worth their space
