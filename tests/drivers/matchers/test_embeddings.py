import math

import numpy as np
import pytest

from muster_drivers.matchers.dlib import DlibFaces
from muster_drivers.matchers.embeddings import pack
from muster_drivers.matchers.ge2e import Ge2e
from muster_station.errors import MusterError


def cosine(a, b):
    return math.fsum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


@pytest.mark.parametrize(("driver", "score"), [(DlibFaces, math.dist), (Ge2e, cosine)])
def test_a_batch_gives_the_same_bits_as_single_comparisons(driver, score):
    matcher = driver()
    vectors = np.random.default_rng(1).standard_normal((23, driver.dimensions), np.float32)
    packed = [pack(each) for each in vectors]

    matcher.set_gallery(packed)
    batch = np.frombuffer(matcher.compare_gallery(packed[:9]), "<f8").reshape(9, -1)

    assert batch.tolist() == [[matcher.compare(p, [r])[0] for r in packed] for p in packed[:9]]
    expected = [[score(p, r) for r in vectors.tolist()] for p in vectors[:9].tolist()]
    assert batch == pytest.approx(np.array(expected), abs=1e-12)
    assert matcher.compare(packed[0], []) == []


def test_a_reference_is_the_mean_of_its_samples():
    features = [pack([value] * 128) for value in (1, 2, 6)]
    assert DlibFaces().make_reference(features) == pack([3] * 128)


def test_another_matchers_reference_is_refused():
    with pytest.raises(MusterError, match="another matcher"):
        DlibFaces().compare(pack([1] * 128), [pack([1] * 256)])
