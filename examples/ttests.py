"""Two samples, and tests of whether their means differ. Run: rbench examples/ttests.yaml"""

from scipy import stats


def problem(rng, n, spread, shift):
    """The smaller group has `spread` times the standard deviation of the larger."""
    small, large = rng.normal(0, spread, n), rng.normal(0, 1, 3 * n)
    return (small + shift, large), shift


def t_test(data, equal_var):
    return stats.ttest_ind(*data, equal_var=equal_var)  # its result has a `pvalue`


def rank_test(data):
    return stats.mannwhitneyu(*data)
