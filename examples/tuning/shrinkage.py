import numpy as np


def problem(rng, noise, n=200):
    signal = 3 * rng.standard_normal(n) * (rng.random(n) < 0.1)
    return signal + noise * rng.standard_normal(n), signal


def soft(data, threshold):
    return np.sign(data) * np.maximum(abs(data) - threshold, 0)


def hard(data, threshold):
    return np.where(abs(data) > threshold, data, 0)


def squared_error(estimate, truth):
    return np.mean((estimate - truth) ** 2)
