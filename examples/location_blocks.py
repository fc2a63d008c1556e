"""The functions of location.py, for a block of realizations at once. Run: rbench examples/location_blocks.yaml"""

import numpy as np


def problem(rng, block, n, df=3):
    return rng.standard_t(df, (block, n)), np.zeros(block)


def error(estimate, truth):
    return abs(estimate - truth)
