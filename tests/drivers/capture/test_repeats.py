import cv2
import numpy as np
import pytest

from muster_drivers.capture.repeats import are_near_identical
from muster_drivers.encoding import encode_image
from muster_station.ports import Sample
from tests.support import needs


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("files", ["orl_faces/s01/0{}.png", "fvc2002_db1_b/101/{}.png"])
def test_noise_makes_no_new_presentation_but_another_pose_does(files, bits):
    one, other = (cv2.imread(str(needs.data(f"samples/{files.format(n)}")), 0) for n in (1, 2))
    noisy = (one + np.random.default_rng(0).normal(0, 3, one.shape)).clip(0, 255).astype(np.uint8)
    one, other, noisy = (
        encode_image(pixels if bits == 8 else pixels.astype(np.uint16) * 257)
        for pixels in (one, other, noisy)
    )
    assert are_near_identical(one, noisy)
    assert not are_near_identical(one, other)


def test_what_is_no_picture_must_be_equal():
    one, other = Sample(b"fLaC one", "audio/flac"), Sample(b"\x89PNG torn", "image/png")
    assert are_near_identical(one, one)
    assert not are_near_identical(one, other)
