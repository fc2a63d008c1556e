"""The private parts of numba that rbench/study/numba_internals.py relies on are where they were."""

import numba
import numpy as np

from rbench.study import numba_internals


def double(x):
    return 2 * x


def test_compiled_code_draws_from_the_generators_that_are_seeded():
    draw = numba.njit(lambda: np.random.random())
    numba_internals.seed_generators(b"key")
    before, first = numba_internals.generator_states(), draw()
    assert numba_internals.generator_states() != before
    numba_internals.seed_generators(b"key")
    assert draw() == first


def test_declared_signatures_are_told_from_learnt_ones():
    lazy = numba.njit(double)
    lazy(1)
    assert numba_internals.declared_signatures(lazy) == []
    assert numba_internals.declared_signatures(numba.njit("f4(f4)")(double)) == [["(float32,) -> float32"]]
    assert numba_internals.declared_signatures(numba.vectorize(["f4(f4)"])(double)) == [["f->f"]]


def test_types_and_stencils_are_recognised():
    assert numba_internals.type_name(numba.float32) == "float32"
    stencil = numba.stencil(cval=1.0)(double)
    assert numba_internals.is_stencil(stencil)
    assert numba_internals.stencil_parts(stencil) == (double, "constant", {"cval": 1.0})
