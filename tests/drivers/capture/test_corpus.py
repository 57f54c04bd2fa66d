import hashlib
import struct
import zlib

import cv2
import numpy as np
import pytest
import soundfile
from PIL import Image

from muster_drivers.capture.corpus import CorpusSource
from muster_drivers.capture.sample_files import load_sample
from muster_drivers.encoding import decode_audio, decode_image, encode_image
from muster_station.errors import Exhausted, MusterError
from muster_station.ports import CaptureRequest, Context, StandIn
from muster_station.user_files import corpus as corpus_folder
from muster_station.user_files.corpus import UnreadableSample, list_corpus

PIXELS = np.random.default_rng(0).integers(256, size=(40, 60), dtype=np.uint8)
AUDIO = np.random.default_rng(0).integers(-32768, 32768, size=8000, dtype=np.int16)


def fill(folder, *names):
    """Each file is a PNG whose grey is its place in `names`."""
    for grey, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode_image(np.full((4, 4), grey, np.uint8)).data)


def test_samples_are_in_natural_order_and_the_rest_is_listed(tmp_path):
    samples = ["s2/2.PNG", "s2/10.png", "s2/a.Jpeg", "s2/B.tif", "S10/1.bmp", "Zoë/1.pgm"]
    strays = ["s2/.hidden.png", "s2/beep.wav", "cover.png", "notes/read.txt"]
    fill(tmp_path, *samples[::-1], *strays, ".trash/1.png", "s2/old.png/1.png")
    fill(tmp_path, "s2/Thumbs.db", "s2/._2.PNG", ".DS_Store", "desktop.ini", "._s2")
    fill(tmp_path, "__MACOSX/s2/._2.PNG", "$RECYCLE.BIN/1.png")
    (tmp_path / "s3").mkdir()

    corpus = list_corpus(tmp_path)

    assert list(corpus.subjects) == ["s2", "S10", "Zoë"]
    assert [p for own in corpus.subjects.values() for p in own] == [tmp_path / s for s in samples]
    assert set(corpus.passed_over) == {
        tmp_path / name for name in (*strays, ".trash", "s2/old.png/1.png", "s3")
    }
    assert list_corpus(tmp_path, "audio").subjects == {"s2": (tmp_path / "s2/beep.wav",)}


def test_a_folder_that_is_no_corpus_is_refused(tmp_path):
    fill(tmp_path, "a.png", "b.png")
    with pytest.raises(MusterError, match="one folder for each subject"):
        list_corpus(tmp_path)
    with pytest.raises(MusterError, match="not a folder"):
        list_corpus(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", [".png", ".TIF", ".bmp", ".pgm"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_the_same_pixels_give_the_same_sample_in_any_format(tmp_path, suffix, mode):
    pixels = PIXELS if mode == "L" else np.dstack([PIXELS, PIXELS // 2, PIXELS // 3])
    path = tmp_path / f"é{suffix}"
    Image.fromarray(pixels).save(path, dpi=(300, 300))
    assert load_sample(path, 500) == encode_image(pixels if mode == "L" else pixels[..., ::-1], 500)


def test_a_phones_photograph_is_turned_upright_and_loses_its_metadata(tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "the subject's name"})
    Image.fromarray(PIXELS).save(tmp_path / "1.jpg", exif=exif, quality=100)

    sample = load_sample(tmp_path / "1.jpg")

    assert b"name" not in sample.data
    assert decode_image(sample, grey=True) == pytest.approx(np.rot90(PIXELS, -1).astype(int), abs=2)


@pytest.mark.parametrize("layers", [(0 * PIXELS, ~PIXELS), (PIXELS, PIXELS | 255)])
def test_transparency_shows_as_white(tmp_path, layers):
    Image.fromarray(np.dstack(layers)).save(tmp_path / "1.png")
    assert (decode_image(load_sample(tmp_path / "1.png"), grey=True) == PIXELS).all()


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_a_16_bit_file_keeps_its_greys_at_any_depth(tmp_path, suffix, bits):
    deep = np.rint(PIXELS / 255 * (2**bits - 1)).astype(np.uint16)
    cv2.imwrite(tmp_path / f"1{suffix}", deep)
    assert load_sample(tmp_path / f"1{suffix}") == encode_image(PIXELS)
    assert (decode_image(encode_image(deep), grey=True) == PIXELS).all()


@pytest.mark.parametrize("white", [1, 255])
def test_a_floating_point_image_keeps_its_greys(tmp_path, white):
    Image.fromarray((PIXELS / 255 * white).astype(np.float32)).save(tmp_path / "1.tif")
    assert load_sample(tmp_path / "1.tif") == encode_image(PIXELS)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".jpg"])
@pytest.mark.parametrize(
    ("stated", "dpi"),
    [((385, 385), 385), ((72, 72), None), ((96, 96), None), ((500, 250), None), (None, None)],
)
def test_a_files_resolution_counts_if_a_scanner_can_have_it(tmp_path, suffix, stated, dpi):
    path = tmp_path / f"1{suffix}"
    Image.fromarray(PIXELS).save(path, **{"dpi": stated} if stated else {})
    assert load_sample(path).dpi == dpi
    assert load_sample(path, default_dpi=512).dpi == (dpi or 512)
    assert load_sample(path, dpi=1000).dpi == 1000


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("1.WAV", "PCM_16"), ("1.wav", "PCM_24"), ("1.wav", "FLOAT"), ("1.flac", "PCM_16")],
)
def test_the_same_audio_comes_from_any_format(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, AUDIO / 32768 if subtype == "FLOAT" else AUDIO, 8000, subtype)
    audio, rate = decode_audio(load_sample(tmp_path / name))
    assert (audio.tolist(), rate) == (AUDIO.tolist(), 8000)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".pgm", ".flac"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.7])
def test_a_file_cut_short_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"1{suffix}"
    soundfile.write(path, AUDIO, 8000) if suffix == ".flac" else cv2.imwrite(path, PIXELS)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(UnreadableSample, match=f"1{suffix} is {'damaged' if kept else 'empty'}"):
        load_sample(path)


@pytest.mark.parametrize("side", [9000, 30_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    png = encode_image(PIXELS).data
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "1.png").write_bytes(png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:])
    with pytest.raises(UnreadableSample, match="more than 64 million pixels"):
        load_sample(tmp_path / "1.png")


def test_a_huge_file_or_a_long_recording_is_refused(tmp_path):
    with (tmp_path / "1.wav").open("wb") as file:
        file.truncate(corpus_folder.MOST_BYTES + 1)
    soundfile.write(tmp_path / "2.flac", np.zeros(601 * 8000, np.int16), 8000)
    soundfile.write(tmp_path / "3.wav", AUDIO[:0], 8000)

    for name, reason in [("1.wav", "200 MB"), ("2.flac", "10 minutes"), ("3.wav", "no audio")]:
        with pytest.raises(UnreadableSample, match=reason):
            load_sample(tmp_path / name)


def test_the_source_plays_each_unspent_sample_and_then_runs_out(tmp_path):
    fill(tmp_path, "a/1.png", "a/2.png", "a/3.png", "a/10.png", "b/1.png")
    (tmp_path / "a/2.png").write_bytes(b"damaged")
    (tmp_path / "a/4.png").write_bytes((tmp_path / "a/1.png").read_bytes())
    source = CorpusSource(Context(), folder=str(tmp_path), dpi=500)
    source.open()

    def present(person, spent=()):
        return source.capture(CaptureRequest(5, StandIn(person, 0, tuple(spent))))

    spent = []
    for grey in (0, 2, 3):
        sample = present("a", spent).sample
        assert (decode_image(sample).max(), sample.dpi) == (grey, 500)
        spent.append(hashlib.sha256(sample.data).hexdigest())
    for person in ("a", "nobody", "../a"):
        with pytest.raises(Exhausted):
            present(person, spent)

    again = present("a", spent[1:])
    assert decode_image(again.sample).max() == 0
    assert (again.waited_s, again.duration_s, again.clock_start) == (0, 0, "prompt")


@pytest.mark.parametrize(("scale", "hot"), [(np.uint16(16), 65535), (np.float32(1 / 255), 1e9)])
def test_a_hot_pixel_does_not_darken_an_image(tmp_path, scale, hot):
    deep, wanted = PIXELS * scale, PIXELS.copy()
    deep[0, 0], wanted[0, 0] = hot, 255
    Image.fromarray(deep).save(tmp_path / "a.tif")
    assert np.array_equal(decode_image(load_sample(tmp_path / "a.tif"), grey=True), wanted)


@pytest.mark.parametrize("scale", [16, 257])
def test_a_deep_tiff_in_which_zero_is_white_is_no_negative(tmp_path, scale):
    Image.fromarray(~PIXELS * np.uint16(scale)).save(tmp_path / "a.tif", tiffinfo={262: 0})
    assert np.array_equal(decode_image(load_sample(tmp_path / "a.tif"), grey=True), PIXELS)


@pytest.mark.parametrize(("down", "dpi"), [(500, 500), (1000, None)])
def test_a_resolution_in_exif_must_be_the_same_both_ways(tmp_path, down, dpi):
    exif = Image.Exif()
    exif.update({282: 500, 283: down, 296: 2})
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg", exif=exif)
    assert load_sample(tmp_path / "a.jpg").dpi == dpi
