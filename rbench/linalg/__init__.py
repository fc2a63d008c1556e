"""Small compiled kernels that the suites share."""
