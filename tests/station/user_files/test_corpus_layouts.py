"""Public corpora's ways of naming their files."""

import pytest

from muster_station.errors import MusterError
from muster_station.user_files.corpus import MEDIA, list_corpus


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def counts(corpus):
    return {subject: len(paths) for subject, paths in corpus.subjects.items()}


@pytest.mark.parametrize(
    ("path", "subject", "name"),
    [
        ("10{p}_{n}.tif", "10{p}", "FVC"),
        ("dev/wav/id1000{p}/x-{n}Yz/00001.wav", "id1000{p}", "VoxCeleb"),
        ("dev-clean/8{p}/12{n}/8{p}-12{n}-0000.flac", "8{p}", "LibriSpeech"),
        ("TRAIN/DR{p}/FCJF{p}/SX{n}.WAV", "FCJF{p}", "TIMIT"),
        ("00{p}/L/S100{p}L0{n}.jpg", "00{p}", "CASIA's iris"),
        ("00{p}/{n}/00{p}_{n}_1.bmp", "00{p}", "CASIA's first"),
        ("00{p}/R/00{p}_R2_{n}.bmp", "00{p}", "CASIA's fingerprint"),
        ("p{p}/{n}_1.png", "p{p}", "one folder for each person)"),
        ("p{p}/2030010{n}_120000.jpg", "p{p}", "one folder for each person)"),
    ],
)
def test_a_layout_is_recognised_and_named(tmp_path, path, subject, name):
    touch(tmp_path, [path.format(p=p, n=n) for p in (1, 2, 3) for n in (1, 2)])
    corpus = list_corpus(tmp_path)
    assert counts(corpus) == {subject.format(p=p): 2 for p in (1, 2, 3)}
    assert "3 people and 6 samples" in corpus.summary and name in corpus.summary


@pytest.mark.parametrize(
    ("path", "sides", "rule"),
    [
        ("00{p}/{s}/S100{p}{s}0{n}.jpg", "LR", ""),
        ("00{p}/L/00{p}_L{s}_{n}.bmp", "01", ""),
        ("p{p}/{s}/{n}.png", ("left", "right"), ""),
        ("p{p}/p{p}_left_{s}_{n}.png", ("index", "thumb"), ""),
        ("{p}-{s}-{n}.png", "37", r"(?P<subject>\d)-(?P<characteristic>\d)"),
    ],
)
def test_two_fingers_of_one_person_are_neither_mates_nor_impostors(tmp_path, path, sides, rule):
    first, second = ([path.format(p=p, s=s, n=n) for p in (1, 2) for n in (1, 2)] for s in sides)
    corpus = list_corpus(touch(tmp_path, first + second), subject_from=rule)
    assert list(counts(corpus).values()) == [2, 2]
    assert [p for own in corpus.subjects.values() for p in own] == [tmp_path / n for n in first]
    assert "leaves out 4 more" in corpus.summary


@pytest.mark.parametrize("path", ["DB{d}_B/10{p}_{n}.tif", "set{d}/00{p}/L/S{d}00{p}L0{n}.jpg"])
def test_a_folder_of_databases_is_not_taken_for_people(tmp_path, path):
    touch(tmp_path, [path.format(d=d, p=p, n=n) for d in (1, 2) for p in (1, 2, 3) for n in (1, 2)])
    with pytest.raises(MusterError, match=r"whole databases.*Give one of them"):
        list_corpus(tmp_path)
    assert len(list_corpus(min(tmp_path.iterdir())).subjects) == 3


def test_an_unknown_tree_is_refused_with_patterns_that_work(tmp_path):
    touch(tmp_path, [f"{part}/{who}/1.png" for part in ("train", "test") for who in "abc"])
    with pytest.raises(MusterError, match="--subject-from") as refusal:
        list_corpus(tmp_path)
    assert "'([^/]+)/[^/]+$' finds 3: a, b, c" in str(refusal.value)
    assert counts(list_corpus(tmp_path, subject_from="([^/]+)/[^/]+$")) == dict.fromkeys("abc", 2)
    assert "do not fit: 3" in list_corpus(tmp_path, subject_from="test/(.)").summary
    for pattern, cause in [("(", "not a regular expression"), ("(z)", "fits no path")]:
        with pytest.raises(MusterError, match=cause):
            list_corpus(tmp_path, subject_from=pattern)


def test_a_format_that_is_not_read_is_named(tmp_path):
    touch(tmp_path, ["id00012/abc/00001.m4a", "id00012/abc/00002.m4a"])
    with pytest.raises(MusterError, match=r"does not read AAC audio \(2 .m4a\)"):
        list_corpus(tmp_path)
    assert "AAC audio" in list_corpus(touch(tmp_path, ["id00012/abc/00003.wav"])).summary


def test_a_link_back_up_is_not_followed(tmp_path):
    (touch(tmp_path, ["a/1.png"]) / "a" / "up").symlink_to(tmp_path)
    assert counts(list_corpus(tmp_path)) == {"a": 1}


def test_a_name_in_two_spellings_is_not_two_people(tmp_path):
    flat = touch(tmp_path / "flat", ["Al_1.png", "al_2.png", "s1_1.png", "s01_2.png", "s10_1.png"])
    corpus = list_corpus(flat, subject_from="^([^_]+)_")
    assert sorted(counts(corpus).values()) == [1, 2, 2]
    assert "al and Al are taken for one person" in corpus.summary
    filed = touch(tmp_path / "filed", ["7/a.png", "007/b.png", "8/a.png"])
    with pytest.raises(MusterError, match="may be one person's"):
        list_corpus(filed)
    assert [*counts(list_corpus(filed, subject_from="^([^/]+)/")).values()] == [2, 1]


@pytest.mark.parametrize("end", [end for end, media in MEDIA.items() if media == "audio"])
def test_a_recording_named_by_digit_and_take_is_not_taken_for_fvcs(tmp_path, end):
    touch(tmp_path, [f"{p}/{digit}_00{end}" for p in ("ann", "bob") for digit in range(10)])
    assert counts(list_corpus(tmp_path)) == {"ann": 10, "bob": 10}
    with pytest.raises(MusterError, match="do not say whose"):
        list_corpus(tmp_path / "ann")
