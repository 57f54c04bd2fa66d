"""The measures of whole transactions, of enrolment and of binning, against plain loops."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from msgspec import UNSET

from muster_analysis.offline.binning import binning
from muster_analysis.offline.growth import growth
from muster_analysis.offline.matrix import Matrix
from muster_analysis.offline.measures import measure, with_retries
from muster_analysis.offline.retries import best_of
from muster_analysis.offline.trade_offs import trade_offs
from muster_station.plan.model import Analysis
from muster_station.store.offline.records import SampleRecord
from tests.analysis.offline.test_offline_measures import made_up
from tests.support.offline import scores_of


def counted(run, threshold, attempts=1):
    """Errors and trials of FRR, FAR, GFRR and GFAR, transaction by transaction."""
    layout, scores, sign = run.layout, scores_of(run), -1 if run.layout.setup.distance else 1
    standing = {person.subject: person.standing for person in layout.people}
    tally = {key: [] for key in ("frr", "far", "gfrr", "gfar")}
    for who in standing:
        own = [probe.label for probe in layout.probes if probe.subject == who]
        tries = [own[at : at + attempts] for at in range(0, len(own) - attempts + 1, attempts)]
        if standing[who] == "failed":
            samples = sum(
                entry.subject == who and not entry.is_left_out for entry in layout.entries
            )
            tally["gfrr"] += [True] * max((samples - layout.setup.least_samples) // attempts, 1)
        for target, labels in product(standing, tries):
            found = [scores[who, n, target] for n in labels if (who, n, target) in scores]
            accepted = any(sign * score >= sign * threshold for score in found)
            if standing[target] == "enrolled":
                for key in ("frr", "gfrr") if target == who else ("far", "gfar"):
                    tally[key].append(accepted != (target == who))
            elif standing[target] == "failed" and target != who:
                tally["gfar"].append(False)
    return {key: (sum(errors), len(errors)) for key, errors in tally.items()}


@pytest.mark.parametrize("distance", [False, True])
def test_the_curves_of_transactions_agree_with_a_count_at_each_threshold(distance):
    run = made_up(distance=distance)[0]
    found = measure(run, Analysis())
    plain, generalised = trade_offs(found).values()
    for at, threshold in enumerate(found.evaluation.curve.thresholds):
        rates = [errors / trials for errors, trials in counted(run, threshold).values()]
        drawn = plain.rejects, plain.accepts, generalised.rejects, generalised.accepts
        assert [curve[at] for curve in drawn] == pytest.approx(rates)
    assert 0 == found.evaluation.curve.fnmr[0] < plain.rejects[0] < generalised.rejects[0]


@pytest.mark.parametrize("distance", [False, True])
def test_transactions_of_several_attempts_agree_with_a_count(distance):
    run = made_up(distance=distance, apart=1.5)[0]
    planned = '{"modality": "face", "recognition": {"attempts_per_transaction": 6}}'
    run = replace(run, layout=replace(run.layout, setup=replace(run.layout.setup, planned=planned)))
    found = with_retries(measure(run, Analysis()), Analysis())
    assert list(found) == [2, 3, 4, 5]  # Each person has five probes.
    for attempts, rates in found.items():
        expected = counted(run, run.layout.setup.threshold, attempts)
        assert {key: (rate.errors, rate.trials) for key, rate in rates.items()} == expected
    assert found[2]["frr"].errors and found[2]["far"].errors


def test_a_transactions_probes_are_of_one_day_in_their_order():
    days, scores = [7.02, 0.01, 7.0, 14.0, 7.01, 0.02], [9, 1, 3, 8, np.nan, 2]
    probes = [SampleRecord("s", "", "probe", day=day) for day in days]
    matrix = Matrix([], np.array([scores]).T, np.zeros(6, int), np.ones(6, bool), False)
    assert best_of(matrix, probes, 2).scores.tolist() == [[2], [3]]


def test_the_time_to_enrol_is_fitted_to_the_size_of_the_gallery():
    def timed(seconds):
        layout = made_up(enrolled=len(seconds))[0].layout
        people = [replace(p, seconds=s) for p, s in zip(layout.people, seconds, strict=False)]
        return growth(replace(layout, people=[*layout.people[len(seconds) :], *people]), 0.95)

    # By hand: Sxx = 42, Sxy = 38 and Syy = 42, and Student's t for 6 degrees of freedom is 2.4469.
    rising = timed([2, 1, 4, 3, 6, 5, 8, 7])
    margin = 2.4469 * ((42 - 38**2 / 42) / 6 / 42) ** 0.5
    expected = (38 / 42, 38 / 42 - margin, 38 / 42 + margin)
    assert (rising.slope_s, rising.low_s, rising.high_s) == pytest.approx(expected, abs=1e-4)
    means = {sizes: times.mean for sizes, times in rising.by_size.items()}
    assert means == {(0, 1): 1.5, (2, 3): 3.5, (4, 5): 5.5, (6, 7): 7.5}
    assert timed([1, 2, 2, 1, 1, 2, 2, 1]).low_s < 0
    assert timed([1] * 8).high_s == 0
    assert timed([1, 2, 3]) is None


def test_a_sample_may_be_in_several_bins_or_in_all():
    def sample(who, role, *bins, reason=""):
        return SampleRecord(who, "", role, reason, bins=bins or UNSET)

    references = [("s0", 1), ("s0", 2), ("s1", 2, 3), ("s2", 4), ("s3",)]
    probes = [("s0", 2), ("s1", 1), ("s2",), ("s3", 9), ("s5", 3, 4)]
    entries = [sample(who, "reference", *bins) for who, *bins in references]
    entries += [sample(who, "probe", *bins) for who, *bins in probes]
    entries.append(sample("s2", "probe", 1, reason="quality"))
    found = binning(replace(made_up(enrolled=4)[0].layout, entries=entries), Analysis())
    assert (found.error.errors, found.error.trials) == (1, 4)
    assert found.penetration.mean == pytest.approx((3 + 2 + 4 + 1 + 3) / 4 / 5)
