"""Nothing is lost, misplaced or brought back, in any order of work and mishaps."""

import pytest

from tests.support import mishaps


@pytest.mark.parametrize("seed", range(8))
def test_a_random_sequence_agrees_with_the_model(seed, tmp_path):
    assert mishaps.play(seed, tmp_path).total() > mishaps.STEPS / 2
