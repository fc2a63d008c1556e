import math

import pytest

from rbench.report.numbers import bounded, measured
from rbench.report.wording import duration, percent


@pytest.mark.parametrize(
    ("value", "se", "long", "compact"),
    [
        (0.063512, 0.00091, "0.0635 ± 0.0009", "0.0635(9)"),
        (0.063512, 0.00123, "0.0635 ± 0.0012", "0.0635(12)"),
        (0.063512, 0.00097, "0.0635 ± 0.0010", "0.0635(10)"),
        (79.13, 2.14, "79.1 ± 2.1", "79.1(2.1)"),
        (16159.4, 85.2, "16160 ± 90", "16160(90)"),
        (4.381e-5, 4e-7, "(4.38 ± 0.04)e-5", "4.38(4)e-5"),
        (-0.0001, 0.05, "0.00 ± 0.05", "0.00(5)"),
        (2.5e200, 1e199, "(2.50 ± 0.10)e200", "2.50(10)e200"),
        (0.25, 0, "0.25", "0.25"),
        (1 / 3, math.nan, "0.3333", "0.3333"),
        (math.inf, math.nan, "inf", "inf"),
    ],
)
def test_digits_follow_the_standard_error(value, se, long, compact):
    assert (measured(value, se), measured(value, se, compact=True)) == (long, compact)


def test_intervals_shares_and_times():
    assert bounded(0.81234, 0.7712, 0.8631) == "0.81 [0.77, 0.86]"
    assert [percent(share) for share in (0, 1e-4, 0.5, 0.9999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert [duration(seconds) for seconds in (4.26e-6, 0.000999, 125)] == ["4.3 µs", "1 ms", "120 s"]
