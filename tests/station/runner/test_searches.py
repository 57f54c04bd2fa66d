"""What the results make of a system that lists only one person, and always the same one."""

import pytest

from muster_analysis.study import analyse
from tests.support.scripted import counts


def test_a_mate_who_is_not_listed_is_beyond_every_rank_up_to_the_gallerys_size(make_lab):
    lab = make_lab({"systems.a.mode": "closed_set"})
    for subject in lab.enrolled(5):
        lab.visit(subject)
    found = analyse(lab.folder).systems["a"].identification
    assert {n: counts(rate) for n, rate in found.beyond_rank.items()} == {1: (4, 5), 5: (4, 5)}
    assert found.cmc == pytest.approx([0.2] * 5)


def test_no_one_to_one_rate_is_derived_from_lists_that_were_cut_short(make_lab):
    lab = make_lab({"systems.a.mode": "open_set"})
    lab.visit(lab.enrolled(2)[0])
    found = analyse(lab.folder).systems["a"].identification
    assert (found.gallery.most, found.derived_fnmr, found.derived_fmr) == (2, None, None)
