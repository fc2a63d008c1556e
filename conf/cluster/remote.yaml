# A Dask scheduler that is already running. Its workers need the same version of rbench.
kind: remote
address: null         # such as tls://head-node:8786
scheduler_file: null  # or the file that `dask scheduler --scheduler-file` wrote
