"""Two samples, and tests of whether their means differ. Run: rbench examples/ttests.yaml"""

import numpy as np
from scipy import stats


def problem(rng, block, n, spread, shift):
    """Draw `block` realizations. The smaller group has `spread` times the standard deviation of the larger."""
    small, large = rng.normal(0, spread, (block, n)), rng.normal(0, 1, (block, 3 * n))
    return (small + shift, large), np.full(block, shift)


def t_test(data, equal_var):
    return stats.ttest_ind(*data, axis=1, equal_var=equal_var)  # its result has a `pvalue`


def rank_test(data):
    return stats.mannwhitneyu(*data, axis=1)
