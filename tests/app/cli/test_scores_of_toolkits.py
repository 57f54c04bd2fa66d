"""Keys, attacks, the toolkits' own layouts, and several systems."""

import gzip

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from muster_analysis.scores import files
from tests.app.cli.test_scores import counts, invoke, outside, scores
from tests.support.populations import usual_eer

RNG = np.random.default_rng(3)
TRIALS = [
    {
        "a": a,
        "b": b,
        "n": n,
        "score": round(RNG.normal(0.65 if a == b else 0.35, 0.15), 3),
        "digit": int(a == b),
        "truth": a == b,
        "word": "target" if a == b else "nontarget",
        "live": "bonafide" if a == b else "spoof",
        "species": "-" if a == b else f"X{n}",
    }
    for a in range(4)
    for b in range(4)
    for n in (2, 3)
]
MATED, NON_MATED = ([t["score"] for t in TRIALS if t["truth"] is kind] for kind in (True, False))
ATTACKS = [
    {"a": n % 4, "n": n, "score": score, "species": f"X{n % 2}"}
    for n, score in enumerate((0.408, 0.66, 0.33, 0.63, 0.583, 0.519, 0.596, 0.603))
]
KALDI, KALDI_KEY = "spk{a} spk{b}_u{n} {score}", "spk{a} spk{b}_u{n} {word}"


@pytest.fixture
def write(tmp_path):
    def write(name, row, header=None, *, trials=TRIALS, more=()):
        lines = [*([header] if header else []), *(row.format(**t) for t in trials), *more]
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write


def assert_right(found):
    if found["attacks"] and found["attacks"]["detector"]:
        assert (found["mated"], found["non_mated"], found["attacks"]["count"]) == (8, 0, 24)
        assert (found["at_fmr"], "fmr" in found["min_dcf"][0]) == (None, False)
    else:
        assert (found["mated"], found["non_mated"]) == (8, 24)
    assert found["eer"] == pytest.approx(usual_eer(MATED, NON_MATED))


def refusal(*arguments):
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr


@pytest.mark.parametrize(
    ("row", "header"),
    [
        ("p{a}/v/1.wav p{b}/w/{n}.wav {score} {word}", None),  # WeSpeaker
        ("p{a}/v/1 p{b}/w/{n} {digit} {score}", None),  # SpeechBrain
        ("{digit} p{a}/v/1 p{b}/w/{n} {score}", None),
        ("U_{a}{b}{n} {species} {live} {score}", None),  # ASVspoof
        (
            "c{a},t{b}{n},{truth},{species},{score}",
            "claimed_id,test_label,is_bonafide,attack_type,score",
        ),
        ("{b},s{b}/{n},{a},{score}", "probe_reference_id,probe_key,bio_ref_reference_id,score"),
        ("{digit},-{score}", "actuals,distances"),  # DeepFace
    ],
)
def test_a_toolkits_layout_needs_no_option(write, row, header):
    assert_right(scores(write("scores.txt", row, header)))


@pytest.mark.parametrize(
    ("score_file", "key_file"),
    [
        ([KALDI], [KALDI_KEY]),
        (["{score} p{a}/v/1.wav p{b}/w/{n}.wav"], ["{digit} p{a}/v/1.wav p{b}/w/{n}.wav"]),
        (["spk{b}_u{n} spk{a} {score}"], [KALDI_KEY]),
        (["100{a} 2{b}{n} {score}"], ["100{a} 2{b}{n} {digit}"]),
        (
            ["100{a}\tseg{b}{n}\ta\t{score}", "modelid\tsegmentid\tside\tLLR"],
            ["100{a}\tseg{b}{n}\ta\t{word}\tf", "modelid\tsegmentid\tside\ttargettype\tgender"],
        ),
        (
            ["u{a},v{b}{n},{score}", "enrol,test,score"],
            ["u{a},v{b}{n},{digit}", "enrol,test,target"],
        ),
        (["spk{a}, spk{b}_u{n}, {score}"], [KALDI_KEY]),
        (["U_{a}{b}{n} {score}"], ["S{a} U_{a}{b}{n} - {species} {live}"]),
        (["U_{a}{b}{n} {score}"], ["S{a} U_{a}{b}{n} alaw ita {species} {live} notrim eval"]),
    ],
)
def test_scores_are_joined_with_their_key_on_the_pair(write, monkeypatch, score_file, key_file):
    scored, key = write("scores", *score_file), write("key", *key_file, trials=TRIALS[::-1])
    found = scores(scored, "--key", key)
    assert_right(found)
    assert scores(scored, key) == scores(key, scored) == found
    monkeypatch.setattr(files, "HEAD_BYTES", 200)
    assert scores(scored, "--key", key) == found


def test_a_key_may_list_only_the_mated_pairs(write):
    key = write("true_pairs", "spk{a} spk{b}_u{n}", trials=[t for t in TRIALS if t["truth"]])
    assert_right(scores(write("scores", KALDI), key))
    found = scores(write("scores", KALDI), key, "--probe-column", 2)
    best = [
        max(o["score"] for o in TRIALS if (o["b"], o["n"]) == (t["b"], t["n"]))
        for t in TRIALS
        if t["truth"]
    ]
    assert found["cmc"][0] == np.equal(best, MATED).mean()


def test_missing_extra_and_repeated_pairs_are_counted(write):
    again = KALDI.format(**TRIALS[5])
    scored = write("scores", KALDI, trials=TRIALS[1:], more=["spk0 other 0.9", again])
    key = write("key", KALDI_KEY)
    found = scores(scored, "--key", key, "--threshold", -9)
    assert found["key"] == {"on": ["1", "2"], "missing": 1, "extra": 1, "repeated": 1}
    assert (found["mated"], found["non_mated"]) == (7, 24)
    assert counts(found["at_threshold"]["frr"]) == (1, 8)
    said = invoke(scored, "--key", key).stderr
    for example in ("row 1, 'spk0 spk0_u2'", "row 32, 'spk0 other'", "row 33, 'spk0 spk2_u3'"):
        assert example in said


def test_a_pair_with_two_scores_or_two_labels_stops_the_join(write):
    scored, key = write("scores", KALDI, more=["spk0 spk0_u2 0.001"]), write("key", KALDI_KEY)
    assert "--keep-repeats" in refusal(scored, "--key", key)
    assert scores(scored, "--key", key, "--keep-repeats")["mated"] == 9
    key = write("key", KALDI_KEY, more=["spk0 spk0_u2 nontarget"])
    assert "another label" in refusal(write("scores", KALDI), "--key", key)


@pytest.mark.parametrize("seed", range(5))
def test_any_join_agrees_with_a_dictionary(write, seed):
    rng = np.random.default_rng(seed)
    scored, listed = ([TRIALS[i] for i in rng.integers(0, 32, 45)] for _ in "ab")
    paths = write("scores", KALDI, trials=scored), "--key", write("key", KALDI_KEY, trials=listed)
    for option, rows, others in (([], listed, scored), (["--keep-repeats"], scored, listed)):
        found = scores(*paths, *option)
        sides = [[t["score"] for t in rows if t in others and t["digit"] == k] for k in (1, 0)]
        assert [found["mated"], found["non_mated"]] == [*map(len, sides)]
        assert found["eer"] == pytest.approx(usual_eer(*sides))
        assert found["key"]["missing"] == sum(t not in scored for t in listed)
        assert found["key"]["extra"] == sum(t not in listed for t in scored)


def test_a_key_may_have_labels_of_its_own(write):
    scored, key = write("scores", "u{a}{b}{n} {score}"), write("key", "u{a}{b}{n} own{digit}")
    assert "--mated-label" in refusal(scored, "--key", key)
    assert_right(scores(scored, "--key", key, "--mated-label", "own1"))
    key = write("key", "u{a}{b}{n},{truth}", "id,is_bonafide")
    assert scores(scored, "--key", key)["attacks"]["count"] == 24


def test_ids_that_are_spelled_otherwise_are_shown(write):
    said = refusal(write("scores", KALDI), "--key", write("key", "spk{a} spk{b}_u{n}.wav {word}"))
    assert "spk0_u2.wav" in said


@pytest.mark.parametrize(
    "key",
    [["{a}.0 u{b}{n} {word}"], ["{a} u{b}{n} own{digit}", "modelid segmentid targettype"]],
)
def test_an_odd_key_is_not_a_list_of_scores(write, key):
    assert "--key" in refusal(write("scores", "m{a} u{b}{n} {score}"), write("key", *key))


def test_two_files_of_the_same_pairs_are_not_two_lists(write):
    one, other = write("one", KALDI), write("other", KALDI + "1", trials=TRIALS[::-1])
    assert "list the same pairs" in refusal(one, other)
    assert "list the same pairs" in refusal(one, other, "--score-column", 3)


@pytest.mark.parametrize(
    ("row", "header", "attack"),
    [
        *(
            (
                "p{a},p{b},k{b}{n},,{score}",
                "bio_ref_subject_id,probe_subject_id,probe_key,probe_attack_type,score",
                f"p{{a}},{whose}{{a}},a{{n}},{{species}},{{score}}",
            )
            for whose in "pq"
        ),
        ("- {word} {score}", None, "{species} spoof {score}"),
        ("{word},-,{score}", "label,attack,score", "spoof,{species},{score}"),
    ],
)
def test_attacks_are_kept_apart(write, row, header, attack):
    path = write("scores.csv", row, header, more=[attack.format(**each) for each in ATTACKS])
    found = scores(path, "--threshold", 0.59)
    assert_right(found)
    attacks = found["attacks"]
    assert (attacks["count"], attacks["worst"]) == (8, "X1")
    assert attacks["eer"] == pytest.approx(usual_eer(MATED, [each["score"] for each in ATTACKS]))
    assert [counts(each["iapar"]) for each in attacks["species"].values()] == [(1, 4), (3, 4)]
    assert "X1, the worst: 75% (3 of 4" in invoke(path, "--threshold", 0.59).stdout


def test_naming_the_mated_label_does_not_pool_attacks(write):
    path = write("scores", "{word} {score}", more=["spoof 0.5", "replayed 0.6"])
    assert "--attack-label" in refusal(path)
    found = scores(path, "--mated-label", "target", "--attack-label", "replayed")
    assert_right(found)
    assert found["attacks"]["count"] == 2


def test_numbered_classes_are_named_by_their_value(write):
    path = write("s.csv", "{score},{digit}.0", "score,label", more=["0.5,2.0", "0.6,2.0"])
    assert "'0.0', '2.0' are all taken as non-mated" in invoke(path, "--mated-label", 1).stderr
    assert_right(scores(path, "--attack-label", 2))


def test_bona_fide_impostors_are_not_mated(write):
    attacks = ["p0,p0,spoof,0.5", "p1,p1,spoof,0.6"]
    path = write("s.csv", "p{a},p{b},bonafide,{score}", "claimed,subject,label,score", more=attacks)
    assert_right(scores(path))


def test_the_published_counts_of_a_detector():
    attacks = scores(*outside("bob_pad/per-species.csv"), "--threshold", -0.148136)["attacks"]
    for point, passed, rejected in (
        (attacks, [163, 161, 145, 159, 147], 775),
        (attacks["at_apcer"]["0.05"], [36, 49, 44, 49, 51], 1908),
    ):
        assert [each["apcer"]["errors"] for each in point["species"].values()] == passed
        assert counts(point["bpcer"]) == (rejected, 5000)


def test_gzip_is_read_and_other_formats_are_named(write, tmp_path, monkeypatch):
    packed, path = gzip.compress(write("plain", "{digit} {score}").read_bytes()), tmp_path / "s.gz"
    path.write_bytes(packed)
    assert_right(scores(path))
    monkeypatch.setattr(files, "HEAD_BYTES", 100)
    assert_right(scores(path))
    for data, name in (
        (packed[:-20], "cut short"),
        (b"S2\ng.lst\np.lst\nMF 8 4 xV4\x12\n\0\0", "OpenBR"),
        (b"\x93NUMPY\1\0", "NumPy"),
    ):
        path.write_bytes(data)
        assert name in refusal(path)


def test_probe_labels_that_repeat_give_no_cmc(write):
    path = write("scores", "p{a} p{b} p{b}_{n} {score}", trials=TRIALS * 6)
    found = scores(path)
    assert (found["mated"], found["non_mated"], found["cmc"]) == (48, 144, None)
    assert "labels repeat" in invoke(path).stderr


@pytest.mark.parametrize(
    ("row", "header", "option"),
    [("{whole} 0.{n}1", None, "--score-column 1"), ("{whole}", "0", "--header")],
)
def test_lists_of_whole_scores_are_not_misread(write, row, header, option):
    lists = [
        write(name, row, header, trials=[{"whole": w, "n": w % 7} for w in wholes])
        for name, wholes in (("g", (700, 810, 650, 900)), ("i", (100, 220, 310, 150)))
    ]
    assert option.split()[0] in refusal(*lists)
    found = scores(*lists, *option.split())
    assert (found["mated"], found["non_mated"], found["eer"]) == (4, 4, 0)


def test_a_list_of_counts_is_read_as_scores_unless_the_user_says(write):
    mated = write("mated", "3\n5\n6\n7\n7\n8\n9\n9", trials=[{}])
    others = write("counts", "40\n22\n11\n6\n3\n2\n1\n0\n1", trials=[{}])
    assert scores(mated, others)["read_as"][1] == f"{others} (non-mated): score in column 1"
    found = scores(mated, others, "--counts", "--threshold", 5)
    assert counts(found["at_threshold"]["fmr"]) == (4, 86)


@pytest.mark.parametrize("terms", [(0.01, 1, 1), (0.05, 1, 1), (0.3, 10, 1), (0.9, 1, 2)])
def test_min_dcf_agrees_with_scikit_learn(write, terms):
    prior, miss, false_match = terms
    fmr, hits, _ = roc_curve([t["digit"] for t in TRIALS], [t["score"] for t in TRIALS])
    weights = miss * prior, false_match * (1 - prior)
    expected = (weights[0] * (1 - hits) + weights[1] * fmr).min() / min(weights)
    (found,) = scores(write("s", "{digit} {score}"), "--dcf", ",".join(map(str, terms)))["min_dcf"]
    assert found["value"] == pytest.approx(expected)


def test_systems_come_from_files_columns_or_rows(write):
    key, perfect = write("key", KALDI_KEY), "spk{a} spk{b}_u{n} {digit}.5"
    wide = write("wide.csv", "{digit},{score},{digit}.5", "label,a,b")
    long = write("long.csv", "a,{digit},{score}\nb,{digit},{digit}.5", "vendor,label,score")
    mixed = write("mixed.txt", f"a {KALDI}\nb {perfect}", "system enrol test score")
    for arguments in (
        [write("a.txt", KALDI), "--key", key, "--overlay", write("b.txt", perfect)],
        [wide, "--score-column", "a", "--score-column", "b"],
        [long, "--by", "vendor"],
        [mixed, "--key", key, "--by", "system"],
    ):
        systems = scores(*arguments)["systems"]
        assert_right(systems["a"])
        assert (list(systems), systems["b"]["eer"]) == (["a", "b"], 0)
    assert "only rows with 'b' in column system" in systems["b"]["read_as"][0]
    assert "--by 'system'" in refusal(mixed, "--key", key)


def test_charts_are_drawn_to_files(write, tmp_path):
    one = write("one", "p{a} p{b} p{b}_{n} {score}")
    other = write("other", "p{a} p{b} p{b}_{n} {n}{score}")
    det, cmc, spread = (tmp_path / name for name in ("det.svg", "cmc.pdf", "spread.png"))
    charts = ["--det", det, "--cmc", cmc, "--distributions", spread]
    scores(one, "--overlay", other, "--name", "Acme <1>", "--name", "$x$", *charts)
    assert "Acme &lt;1&gt;" in det.read_text()
    assert "$x$" in det.read_text()
    assert (cmc.read_bytes()[:4], spread.read_bytes()[1:4]) == (b"%PDF", b"PNG")
    scores(one, *charts)
    assert "Acme" not in det.read_text()
    assert "no finite" in refusal(write("plain", "{digit} -inf"), "--distributions", spread)
    assert "no CMC" in refusal(write("plain", "{digit} {score}"), "--cmc", cmc)
    assert "left as it is" in refusal(one, "--det", write("mine.svg", "<svg/>"))


@pytest.mark.parametrize(
    "pair",
    [
        "wav/id1000{a}/v/1.wav wav/id1000{b}/w/{n}.wav",
        "spk{a} spk{b}-u{n}",
        "lfw/Al_B{a}/0001.jpg lfw/Al_B{b}/000{n}.jpg",
        "Al_B{a}_0001.jpg Al_B{b}_000{n}.jpg",
    ],
)
def test_intervals_count_the_people_that_ids_show(write, pair):
    named = write("named.csv", "{a},{b},{score}", "claimed,subject,score")
    expected = scores(named, "--threshold", 0.5)["at_threshold"]
    keyed = write("s", pair + " {score}"), "--key", write("k", "{digit} " + pair)
    for arguments in (keyed, [write("one", pair + " {score} {word}")]):
        rates = scores(*arguments, "--threshold", 0.5)["at_threshold"]
        assert rates["fnmr"]["subjects"] == 4
        assert [rates[name] for name in ("fmr", "fnmr")] == [expected["fmr"], expected["fnmr"]]


def test_ids_that_contradict_one_label_show_no_people(write):
    last = "spk0 spk0_u9 0.1 nontarget"
    path = write("s", KALDI + " {word}", trials=TRIALS * 9, more=[last])
    assert scores(path, "--threshold", 0.5)["at_threshold"]["fmr"]["subjects"] is None
    assert "assumes independent trials" in invoke(path, "--threshold", 0.5).stdout


@pytest.mark.parametrize("ids", ["{a},{b}.0", "00{a},{b}", "S0{a},s{b}"])
def test_ids_that_a_spreadsheet_respelled_are_still_mated(write, ids):
    assert_right(scores(write("s.csv", ids + ",{score}", "claimed,subject,score")))


def test_a_species_is_one_in_any_case_and_may_be_a_number(write):
    rows = ["spoof,Print,0.9", "spoof,print,0.1", "spoof,1,0.9"]
    path = write("s.csv", "{word},,{score}", "label,attack_type,score", more=rows)
    species = scores(path, "--threshold", 0.5)["attacks"]["species"]
    assert {n: counts(s["iapar"]) for n, s in species.items()} == {"1": (1, 1), "print": (1, 2)}


def test_files_that_were_joined_with_their_headers_are_read(write):
    header = "\ufefflabel,score"
    rest = [header, *("{digit},{score}".format(**each) for each in TRIALS[9:])]
    assert_right(scores(write("s.csv", "{digit},{score}", header, trials=TRIALS[:9], more=rest)))
