"""Faces: dlib's HOG detector, five landmarks and ResNet embedding."""

import contextlib
from typing import Any

import cv2
import numpy as np

from muster_drivers.encoding import Pixels, decode_image
from muster_drivers.matchers import models
from muster_drivers.matchers.embeddings import EmbeddingMatcher, pack
from muster_drivers.matchers.libraries import load_library, use_one_thread
from muster_station.ports import Features, Identity, Sample

_SMALL_PX = 200  # The detector needs a face of 80 px, with room around it.
_MARGIN_PX = 24
_LARGE_PX = 1920  # The network sees 150 px of face, so more than this only costs time.


class DlibFaces(EmbeddingMatcher):
    """Scores are distances. Quality is the detector's confidence in the largest face."""

    dimensions = 128
    metric = "euclidean"
    scores = "distance"

    def __init__(self) -> None:
        self._detector: Any = None
        self._landmarks: Any = None
        self._network: Any = None

    def open(self) -> Identity:
        dlib, version = load_library("dlib", "dlib-bin")
        use_one_thread()
        landmarks, network = map(models.locate, (models.FACE_LANDMARKS, models.FACE_NETWORK))
        # On Windows dlib opens only ASCII paths, and the folder's may hold the user's name.
        with contextlib.chdir(models.folder()):
            self._landmarks = dlib.shape_predictor(landmarks.name)
            self._network = dlib.face_recognition_model_v1(network.name)
        self._detector = dlib.get_frontal_face_detector()
        return Identity(make="dlib", model="face recognition ResNet v1", firmware=version)

    def close(self) -> None:
        self._detector = self._landmarks = self._network = None

    def extract(self, sample: Sample) -> Features:
        image = _fit_for_detector(np.ascontiguousarray(decode_image(sample)[..., ::-1]))
        boxes, confidences, _ = self._detector.run(image, 0)
        if not boxes:
            return Features(None, stage="detection")
        # The subject is nearest to the camera; a smaller face is a passer-by.
        box, confidence = max(zip(boxes, confidences, strict=True), key=lambda f: f[0].area())
        embedding = self._network.compute_face_descriptor(image, self._landmarks(image, box))
        return Features(pack(embedding), float(confidence))


def _fit_for_detector(image: Pixels) -> Pixels:
    if (scale := _LARGE_PX / max(image.shape[:2])) < 1:
        size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
        return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
    if min(image.shape[:2]) < _SMALL_PX:
        padded = np.pad(image, [(_MARGIN_PX, _MARGIN_PX)] * 2 + [(0, 0)], mode="edge")
        return np.asarray(cv2.resize(padded, None, fx=2, fy=2), np.uint8)
    return image
