"""Fingerprints: NIST's MINDTCT and BOZORTH3, with NFIQ 2 quality."""

from typing import Any

import cv2
import msgspec
import numpy as np

from muster_drivers.encoding import Pixels, decode_image, encode_image
from muster_drivers.matchers.libraries import load_library, use_one_thread
from muster_drivers.settings import within
from muster_station.ports import Features, Identity, Sample
from muster_station.user_files.resolution import ASSUMED_DPI

_LEAST_MINUTIAE = 10  # BOZORTH3 scores anything smaller as 0 without comparing it.
_DPI = 500  # MINDTCT, BOZORTH3 and NFIQ 2 all measure in pixels of this size.
_MOST_PIXELS = 64_000_000
_HEADER_BYTES = 26  # Of the library's templates. Three 16-bit words for each minutia follow.


class _Print(msgspec.Struct, array_like=True):
    template: bytes
    """ISO/IEC 19794-2:2005, at 500 dpi."""
    scanned_dpi: int


class _Reference(msgspec.Struct):
    templates: list[bytes]


class Nbis:
    """Scores are similarities from 0. Every image is resampled to 500 dpi first."""

    scores = "similarity"

    def __init__(self, *, least_quality: int = 0) -> None:
        within("least_quality", least_quality, 0, 100)
        self._least_quality = least_quality
        self._library: Any = None
        self._rating: Any = None
        self._plain: Any = None

    def open(self) -> Identity:
        self._library, version = load_library("nbis", "nbis-py")
        use_one_thread()
        self._rating = self._extractor(with_quality=True)
        self._plain = self._extractor(with_quality=False)
        return Identity(make="NIST", model="NBIS MINDTCT and BOZORTH3", firmware=version)

    def close(self) -> None:
        self._rating = self._plain = None

    def extract(self, sample: Sample) -> Features:
        return self._extract(sample, with_quality=True)

    def extract_probe(self, sample: Sample) -> Features:
        """NFIQ 2 takes three times as long as MINDTCT, so it runs only if it can refuse."""
        return self._extract(sample, with_quality=self._least_quality > 0)

    def make_reference(self, features: list[bytes]) -> bytes:
        prints = [msgspec.msgpack.decode(each, type=_Print) for each in features]
        return msgspec.msgpack.encode(_Reference([each.template for each in prints]))

    def compare(self, probe: bytes, references: list[bytes]) -> list[float]:
        """A reference scores as the best of its templates. BOZORTH3 takes the probe first."""
        load = self._plain.load_iso_19794_2_2005
        presented = msgspec.msgpack.decode(probe, type=_Print)
        minutiae = load(presented.template)
        unpacked = (_templates(each, presented.scanned_dpi) for each in references)
        return [float(max(minutiae.compare(load(t)) for t in templates)) for templates in unpacked]

    def _extract(self, sample: Sample, *, with_quality: bool) -> Features:
        dpi = sample.dpi if sample.dpi and not sample.lacks_dpi else ASSUMED_DPI
        pixels = decode_image(sample, grey=True)
        if pixels.size * (_DPI / dpi) ** 2 > _MOST_PIXELS:
            return Features(None, stage="extraction")
        png = encode_image(_resampled(pixels, _DPI / dpi)).data
        minutiae, quality = (
            self._find_minutiae(png) if with_quality else (self._plain.extract_minutiae(png), None)
        )
        count = len(minutiae.get())
        if count < _LEAST_MINUTIAE:
            return Features(None, quality, "extraction" if count else "detection")
        if (quality or 0) < self._least_quality:
            return Features(None, quality, "quality")
        found = _Print(minutiae.to_iso_19794_2_2005(), dpi)
        return Features(msgspec.msgpack.encode(found), quality)

    def _find_minutiae(self, png: bytes) -> tuple[Any, float | None]:
        try:
            minutiae = self._rating.extract_minutiae(png)
        except self._library.NbisError.Nfiq2ComputeFailed:
            # NFIQ 2 refuses blank images, but also large ones that MINDTCT reads well.
            return self._plain.extract_minutiae(png), None
        return minutiae, float(minutiae.quality().score)

    def _extractor(self, *, with_quality: bool) -> Any:
        settings = self._library.NbisExtractorSettings(
            min_quality=0.0,
            get_center=False,
            check_fingerprint=False,
            compute_nfiq2=with_quality,
            ppi=None,
        )
        return self._library.new_nbis_extractor(settings)


def _resampled(pixels: Pixels, scale: float) -> Pixels:
    size = [max(1, round(side * scale)) for side in pixels.shape[::-1]]
    # Only the mean over an area keeps detail that is too fine from turning into false ridges.
    method = cv2.INTER_AREA if scale < 0.75 else cv2.INTER_LANCZOS4
    return np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)


def _templates(reference: bytes, probe_dpi: int) -> list[bytes]:
    """Muster 0.1.0 stored a bare list, in the pixels of the reader that also takes the probes."""
    stored = msgspec.msgpack.decode(reference, type=_Reference | list[bytes])
    if isinstance(stored, _Reference):
        return stored.templates
    return [_scaled(template, _DPI / probe_dpi) for template in stored]


def _scaled(template: bytes, scale: float) -> bytes:
    """A minutia's x and y are the low 14 bits of its first two words."""
    words = np.frombuffer(template, ">u2", offset=_HEADER_BYTES).reshape(-1, 3).copy()
    places = np.rint((words[:, :2] & 0x3FFF) * scale).clip(0, 0x3FFF).astype(np.uint16)
    words[:, :2] = words[:, :2] & 0xC000 | places
    return template[:_HEADER_BYTES] + words.tobytes()
