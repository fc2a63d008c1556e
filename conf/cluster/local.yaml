# The CPUs of this machine.
kind: local
workers: null    # null is one for each CPU that this process may use
dashboard: null  # an address such as 127.0.0.1:8787 turns Dask's dashboard on
