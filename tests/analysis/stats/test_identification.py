import numpy as np
import pytest

import muster_analysis as ma


def test_from_ranks():
    ranks, people = [1, 1, 3, None], list("abcd")
    assert ma.cmc(ranks).tolist() == [0.5, 0.5, 0.75]
    assert ma.cmc(ranks, 2).tolist() == [0.5, 0.5]
    assert ma.cmc([]).size == 0
    assert [ma.fnir(ranks, people, rank=rank).errors for rank in (None, 1, 3)] == [1, 2, 1]
    assert ma.fnir(ranks, people, mate_scores=[5, 4, 9, None], threshold=5).errors == 2
    assert ma.fpir([5, 4, None], list("abc"), threshold=5).errors == 1
    assert ma.fpir([5, 4, None], list("abc"), threshold=5, distance=True).errors == 2
    assert ma.fpir([5, -4, None], list("abc")).errors == 2
    with pytest.raises(ma.BadInput, match="from 1"):
        ma.cmc([0, 1])


def test_ties_count_against_the_mate():
    searches = ma.searches_from_matrix(np.ones((3, 3)), list("abc"), list("abc"))
    assert searches.cmc().tolist() == [0, 0, 1]


def test_missing_scores():
    matrix = [[np.nan, np.nan], [1, np.nan], [2, np.nan]]
    searches = ma.searches_from_matrix(matrix, list("aba"), list("ab"))
    assert searches.ranks.tolist() == [np.inf, 1]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_matrix_agrees_with_counting(sign):
    rng = np.random.default_rng(0)
    people, gallery = rng.integers(0, 12, 60), rng.integers(0, 9, 15)
    mated = people[:, None] == gallery
    matrix = rng.integers(0, 12, mated.shape) + 4 * mated
    searches = ma.searches_from_matrix(sign * matrix, people, gallery, distance=sign < 0)
    rows = list(zip(matrix, mated, strict=True))
    found = [(1 + sum(s[~m] >= s[m].max()), s[m].max()) for s, m in rows if m.any()]
    assert searches.cmc() == pytest.approx(
        [np.mean([rank <= limit for rank, _ in found]) for limit in range(1, 16)]
    )
    assert searches.fnir(sign * 11, 2).errors == sum(r > 2 or score < 11 for r, score in found)
    assert searches.fpir(sign * 11).errors == sum(s.max() >= 11 for s, m in rows if not m.any())
    removed = searches.fpir(sign * 11, remove_mates=True)
    assert (removed.errors, removed.trials) == (sum(s[~m].max() >= 11 for s, m in rows), 60)
