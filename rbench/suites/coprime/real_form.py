"""Coarray matrices as real ones, whose eigenproblems are several times quicker.

A Hermitian Toeplitz Z, and any function of it, equals its own conjugate turned upside down and back to front.
With J the exchange matrix and U = (I + jJ) / sqrt(2), S = U^H Z U is then real and symmetric: Re Z + J Im Z.
U is unitary, so S has the eigenvalues and the norm of Z. Z is Toeplitz when S is a symmetric Toeplitz matrix
plus a Hankel matrix that is odd about its antidiagonal.
"""

import numpy as np

from rbench.compiled import kernel


@kernel
def to_real(Z: np.ndarray, out: np.ndarray) -> tuple[float, bool]:
    """Put in `out` the real part of U^H Z U, divided by a scale that keeps its entries below 4.

    Returns the scale and whether the imaginary part is negligible. That part is orthogonal to every Toeplitz
    matrix.
    """
    last = len(Z) - 1
    scale, rest = 1e-300, 0.0
    for i in range(last + 1):
        for j in range(last + 1):
            scale = max(scale, abs(Z[i, j].real), abs(Z[i, j].imag))
    half = 0.5 / scale
    for i in range(last + 1):
        for j in range(i + 1):
            a, b = Z[i, j], Z[last - i, last - j]
            out[i, j] = out[j, i] = half * (a.real + b.real + Z[last - i, j].imag - Z[i, last - j].imag)
            rest = max(rest, abs(a.real - b.real), abs(a.imag + b.imag))
    return scale, rest <= 1e-13 * scale


@kernel
def to_complex(S: np.ndarray, scale: float) -> np.ndarray:
    """Return scale U S U^H."""
    last = len(S) - 1
    Z = np.empty(S.shape, np.complex128)
    for i in range(last + 1):
        for j in range(last + 1):
            real, imaginary = S[i, j] + S[last - i, last - j], S[last - i, j] - S[i, last - j]
            Z[i, j] = complex(0.5 * scale * real, 0.5 * scale * imaginary)
    return Z


@kernel
def nearest_toeplitz(S: np.ndarray, out: np.ndarray) -> None:
    """Put in `out`, which may be S, the real form of the nearest Toeplitz matrix (Remark 4.2)."""
    size = len(S)
    last = size - 1
    sums = np.zeros((2, 2 * size - 1))  # along the diagonals and the antidiagonals
    for i in range(size):
        for j in range(size):
            sums[0, last - i + j] += S[i, j]
            sums[1, i + j] += S[i, j]
    for n in range(size):
        even = (sums[0, last + n] + sums[0, last - n]) / (2 * (size - n))
        odd = (sums[1, last + n] - sums[1, last - n]) / (2 * (size - n))
        sums[0, last + n], sums[0, last - n], sums[1, last + n], sums[1, last - n] = even, even, odd, -odd
    for i in range(size):
        for j in range(size):
            out[i, j] = sums[0, last - i + j] + sums[1, i + j]


@kernel(fastmath={"contract"})
def from_eigenpairs(values: np.ndarray, vectors: np.ndarray, level: float, out: np.ndarray) -> None:
    """Put in `out` the matrix with these eigenvectors (rows) and eigenvalues, and `level` for all the others."""
    size = len(out)
    for i in range(size):
        for j in range(size):
            out[i, j] = level if i == j else 0.0
        for k in range(len(vectors)):
            weight = (values[k] - level) * vectors[k, i]
            for j in range(size):
                out[i, j] += weight * vectors[k, j]
