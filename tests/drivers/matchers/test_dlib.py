import cv2
import numpy as np
import pytest

from muster_drivers.capture.sample_files import load_sample
from muster_drivers.encoding import decode_image, encode_image
from muster_drivers.matchers import models
from muster_drivers.matchers.dlib import DlibFaces
from muster_station.errors import Unavailable
from muster_station.ports import Features
from tests.support import needs
from tests.support.models import installed_models  # noqa: F401

pytestmark = pytest.mark.usefixtures("installed_models")


@pytest.fixture(scope="module")
def matcher():
    needs.package("dlib")
    matcher = DlibFaces()
    matcher.open()
    return matcher


def face(person, shot):
    return load_sample(needs.data("samples/orl_faces") / f"s{person:02}" / f"{shot:02}.png")


def distances(matcher, probe, *enrolled):
    references = [matcher.make_reference([matcher.extract(each).data]) for each in enrolled]
    return matcher.compare(matcher.extract(probe).data, references)


def test_distances_equal_the_librarys_own(matcher):
    import dlib

    detect = dlib.get_frontal_face_detector()
    landmarks = dlib.shape_predictor(str(models.locate(models.FACE_LANDMARKS)))
    network = dlib.face_recognition_model_v1(str(models.locate(models.FACE_NETWORK)))

    def embed(rgb):
        return np.array(network.compute_face_descriptor(rgb, landmarks(rgb, detect(rgb, 0)[0])))

    small = [face(1, 1), face(1, 2), face(2, 1)]
    padded = [cv2.copyMakeBorder(decode_image(s), *[24] * 4, cv2.BORDER_REPLICATE) for s in small]
    enlarged = [cv2.resize(each, None, fx=2, fy=2) for each in padded]
    tinted = [(each * [1.0, 0.8, 0.6]).astype(np.uint8) for each in enlarged]
    colour = [encode_image(cv2.cvtColor(each, cv2.COLOR_RGB2BGR)) for each in tinted]

    for samples, pixels in ((small, enlarged), (colour, tinted)):
        probe, *others = map(embed, pixels)
        mated, non_mated = distances(matcher, *samples)
        assert [mated, non_mated] == pytest.approx(np.linalg.norm(others - probe, axis=1), 1e-12)
        assert mated < 0.5 < non_mated


@pytest.mark.parametrize("zoom", [1, 5])
def test_the_largest_face_is_the_subjects(matcher, zoom):
    scene = np.full((480, 640, 3), 60, np.uint8)
    scene[60:396, 320:596] = cv2.resize(decode_image(face(1, 2)), None, fx=3, fy=3)
    scene[60:228, 60:198] = cv2.resize(decode_image(face(2, 2)), None, fx=1.5, fy=1.5)
    probe = encode_image(cv2.resize(scene, None, fx=zoom, fy=zoom))

    subject, passer_by = distances(matcher, probe, face(1, 1), face(2, 1))
    assert subject < 0.5 < passer_by


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (480, 640), (1, 5000)])
def test_no_face_is_a_failure_to_detect(matcher, shape):
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert matcher.extract(encode_image(noise)) == Features(None, stage="detection")


def test_a_missing_or_damaged_model_names_the_command(monkeypatch, tmp_path):
    needs.package("dlib")
    monkeypatch.setenv("MUSTER_MODELS", str(tmp_path))
    with pytest.raises(Unavailable, match=r"missing\. Run `muster models fetch`"):
        DlibFaces().open()
    (tmp_path / models.FACE_LANDMARKS.name).write_bytes(b"half a model")
    with pytest.raises(Unavailable, match=r"damaged\. Run `muster models fetch`"):
        DlibFaces().open()
