"""BPSK through two antennas with Rayleigh fading. Run: rbench examples/link.yaml"""

import numpy as np


def problem(rng, snr_db, bits=1000):
    """One frame. The channel stays the same throughout it."""
    sent = rng.random(bits) < 0.5
    channel = rng.normal(size=(2, 2)) @ [1, 1j] / np.sqrt(2)
    noise = rng.normal(size=(2, bits, 2)) @ [1, 1j] / np.sqrt(2 * 10 ** (snr_db / 10))
    return (np.outer(channel, 2 * sent - 1) + noise, channel), sent


def strongest_antenna(data):
    received, channel = data
    best = np.argmax(abs(channel))
    return (channel[best].conj() * received[best]).real > 0


def maximal_ratio(data):
    received, channel = data
    return (channel.conj() @ received).real > 0


def bit_errors(estimate, truth):
    return np.count_nonzero(estimate != truth), truth.size  # (events, trials)


def maximal_ratio_theory(snr_db):
    snr = 10 ** (snr_db / 10)
    single = (1 - np.sqrt(snr / (1 + snr))) / 2
    return single**2 * (3 - 2 * single)
