"""Estimate the centre of heavy-tailed samples. Run: python -m rbench examples/location.yaml"""


def problem(rng, n, df=3):
    return rng.standard_t(df, n), 0.0  # (data, truth); methods never see the truth


def error(estimate, truth):
    return abs(estimate - truth)
