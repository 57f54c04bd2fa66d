import sys

import numpy as np
import polars as pl
import pytest

from muster_analysis.stats.summaries import bin_edges, summarise
from muster_analysis.study.measures.times import summary

MOST = sys.float_info.max


@pytest.mark.parametrize(
    "values",
    [
        *([1.0, 1 + 2**-52], [-0.3] * 3, [1e17] * 2, [0], [np.nan, 0.1, 0.7], range(-5, 300)),
        *([0, 40], [-MOST, MOST], [MOST] * 2, [-MOST] * 2, [-1e-300, MOST]),
    ],
)
def test_a_histogram_holds_every_value_however_alike_they_are(values):
    values = np.array(values, float)
    edges = bin_edges(values)
    assert (np.diff(edges) > 0).all()
    assert np.histogram(values, edges)[0].sum() == np.isfinite(values).sum()


def test_whole_numbers_get_whole_bins():
    values = np.arange(100.0)
    assert set(np.histogram(values, bin_edges(values))[0][:-1]) == {3}


def test_the_interval_of_a_mean_time_stops_at_zero():
    rows = pl.DataFrame({"value": [1.0, 3.0], "person": [0, 1]})
    time, score = (summary(rows, "value", 0.95, signed=signed) for signed in (False, True))
    reach = 12.7062  # Student's t for one degree of freedom, times a standard error of 1.
    assert (time.mean_low, time.mean_high) == (0, pytest.approx(2 + reach))
    assert score.mean_low == pytest.approx(2 - reach)


@pytest.mark.filterwarnings("error")
def test_huge_values_are_summarised_and_what_overflows_is_unknown():
    found = summarise([1e308, 1e308, 0.25, 0.5, 0.75], [0, 0, 1, 1, 1])
    assert (found.least, found.median, found.most) == (0.25, 0.75, 1e308)
    assert (found.mean, found.sd) == pytest.approx((0.4e308, 0.3**0.5 * 1e308))
    assert (found.mean_low, found.mean_high) == (None, None)
