"""WSQ images, and the finger images of ANSI/NIST-ITL files."""

import shutil

import _wsq
import nistitl
import numpy as np
import pytest

from muster_drivers.capture.sample_files import load_sample
from muster_drivers.encoding import decode_image, encode_image
from muster_station.user_files.corpus import UnreadableSample, list_corpus
from tests.support import needs

RIDGES = (128 + 90 * np.sin(np.add.outer(np.arange(200) / 3, np.arange(160) / 2))).astype(np.uint8)


def card(folder, *fingers):
    """A Type-14 record for each (position, coding, data), at 394 pixels per centimetre."""
    message = nistitl.Message()
    message.TOT = "TEST"
    for number, (position, coding, data) in enumerate(fingers, 1):
        record = nistitl.AsciiRecord(14)
        record.IDC = number
        for tag, value in enumerate([160, 200, 2, 394, 394, coding, 8, position], 6):
            record += nistitl.Field(14, tag, str(value))
        record += nistitl.BinaryField(14, 999, data)
        message += record
    folder.mkdir(exist_ok=True)
    (folder / "card.eft").write_bytes(message.NIST)
    return folder / "card.eft"


def test_wsq_gives_its_pixels_and_a_damaged_one_is_named(tmp_path):
    packed = _wsq.compress(RIDGES.tobytes(), 200, 160, 12)
    (tmp_path / "1.wsq").write_bytes(packed)
    pixels = decode_image(load_sample(tmp_path / "1.wsq"), grey=True)
    assert np.corrcoef(pixels.ravel(), RIDGES.ravel())[0, 1] > 0.99
    for kept in (2, 30, len(packed) - 50):
        (tmp_path / "1.wsq").write_bytes(packed[:kept])
        with pytest.raises(UnreadableSample, match="is damaged"):
            load_sample(tmp_path / "1.wsq")


def test_each_finger_image_of_a_transaction_is_a_sample(tmp_path):
    png, raw = encode_image(RIDGES).data, RIDGES.tobytes()
    file = card(
        tmp_path / "a", (2, "PNG", png), (1, "NONE", raw), (11, "PNG", png), (1, "JPEGL", b"x")
    )
    corpus = list_corpus(tmp_path)
    *thumbs, lossless = corpus.subjects["a"]
    assert [load_sample(path) for path in thumbs] == [encode_image(RIDGES, 1001)] * 2
    assert corpus.others == {"a": (file / "1.png",)}
    with pytest.raises(UnreadableSample, match="lossless JPEG"):
        load_sample(lossless)


def test_a_transaction_that_is_cut_short_or_has_no_finger_is_named(tmp_path):
    cut = card(tmp_path / "a", (2, "NONE", RIDGES.tobytes()))
    cut.write_bytes(cut.read_bytes()[:-100])
    card(tmp_path / "b")
    for (path,), cause in zip(
        list_corpus(tmp_path).subjects.values(), ["damaged", "no finger"], strict=True
    ):
        with pytest.raises(UnreadableSample, match=cause):
            load_sample(path)


def test_nists_own_files(tmp_path):
    sample = load_sample(needs.data("formats/img.wsq"))
    assert (decode_image(sample, grey=True).shape, sample.dpi) == ((256, 256), 500)
    shutil.copy(needs.data("formats/type4-slaps.an2k"), tmp_path / "101_1.an2k")
    positions = list_corpus(tmp_path).characteristics
    assert list(positions.values()) == [
        "left four fingers",
        "left thumb",
        "right thumb",
        "right four fingers",
    ]
    thumb = load_sample(list(positions)[1])
    assert (decode_image(thumb, grey=True).shape, thumb.dpi) == ((1000, 412), 500)
