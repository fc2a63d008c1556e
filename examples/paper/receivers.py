"""Three receivers in impulsive noise: they decode bits in link.yaml, and detect a signal in detection.yaml."""

import numpy as np
from scipy.special import ndtr


def background(rng, shape, impulses):
    """Unit Gaussian noise, in which a share of the samples is ten times as strong."""
    return rng.standard_normal(shape) * np.where(rng.random(shape) < impulses, 10, 1)


def link(rng, snr_db, impulses=0.02, bits=2000, chips=7):
    """BPSK. The SNR is a bit's, against the noise without its impulses."""
    sent = rng.choice([-1, 1], bits)
    amplitude = np.sqrt(2 * 10 ** (snr_db / 10) / chips)
    return amplitude * sent[:, None] + background(rng, (bits, chips), impulses), sent


def detection(rng, n, impulses, amplitude):
    return amplitude + background(rng, n, impulses), amplitude


def correlate(data, limit=np.inf):
    """Sum the clipped samples, in units of the sum's own spread. A tiny limit keeps only their signs."""
    clipped = np.clip(data, -limit, limit)
    return clipped.sum(-1) / np.linalg.norm(clipped, axis=-1)


def bit_errors(estimate, truth):
    return np.count_nonzero(np.sign(estimate) != truth), truth.size


def false_alarm(estimate, truth, alpha=0.05):
    return ndtr(-estimate) < alpha if truth == 0 else None


def detected(estimate, truth, alpha=0.05):
    return ndtr(-estimate) < alpha
