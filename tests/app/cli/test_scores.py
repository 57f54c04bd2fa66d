import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from click.testing import CliRunner

import muster_analysis as ma
from muster_analysis.scores import files
from muster_app.cli.main import main
from tests.support import needs
from tests.support.populations import usual_eer

PEOPLE = ["anna", "björn", "cem", "dóra", "eli"]
RNG = np.random.default_rng(5)
# Claimed, true, probe, score.
ROWS = [
    (claimed, true, f"{true}_{number}", round(RNG.normal() + 2 * (claimed == true), 4))
    for true in PEOPLE
    for number in (1, 2)
    for claimed in PEOPLE
]
MATED = [score for claimed, true, _, score in ROWS if claimed == true]
NON_MATED = [score for claimed, true, _, score in ROWS if claimed != true]


def invoke(*arguments):
    return CliRunner().invoke(main, ["scores", *map(str, arguments)], catch_exceptions=False)


def scores(*arguments):
    result = invoke(*arguments, "--json", "--bootstrap", 0)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def outside(*names):
    return [needs.data(f"scores/{name}") for name in names]


def core(result):
    return {key: result[key] for key in ("mated", "non_mated", "not_acquired", "eer", "at_fmr")}


def counts(rate):
    return rate["errors"], rate["trials"]


@pytest.fixture
def write(tmp_path):
    def write(rows, mark=",", *, name="scores.csv", comma=False, above="", encoding="utf-8"):
        def cell(value):
            text = (
                str(value).replace(".", ",") if comma and isinstance(value, float) else str(value)
            )
            return f'"{text}"' if mark in text else text

        lines = (
            rows if isinstance(rows, str) else "".join(mark.join(map(cell, r)) + "\n" for r in rows)
        )
        (tmp_path / name).write_bytes((above + lines).encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def clean(write):
    mated = write([[score] for score in MATED], name="mated.txt")
    return core(scores(mated, write([[score] for score in NON_MATED], name="others.txt")))


@pytest.mark.parametrize(
    ("files", "eer", "fnmrs"),
    [
        (["nist_bssr1/finger-right.csv"], 0.04767133, {"0.01": 0.073500967, "0.001": 0.10058027}),
        (["nist_bssr1/face-C.csv"], 0.043207196, {"0.01": 0.085106383, "0.001": 0.16054159}),
        (["bob_measure/dev-1.txt"], 0.061578871, {}),
        (
            ["bob_measure/nonsep-positives.txt", "bob_measure/nonsep-negatives.txt"],
            0.116363636,
            {"0.01": 0.48, "0.1": 0.12},
        ),
        (["bob_measure/linsep-positives.txt", "bob_measure/linsep-negatives.txt"], 0, {}),
        (["bob_bio_base/dev-4col.txt"], 0.0634278, {"0.01": 0.21794872}),
        (["bob_bio_base/dev-5col.txt"], 0.0634278, {"0.01": 0.21794872}),
        (
            ["pyeer/exp1_true.txt", "pyeer/exp1_false.txt"],
            0.080392082,
            {"0.01": 0.12889366, "0.001": 0.29144289},
        ),
        (["pyeer/exp2_true.txt", "pyeer/exp2_false.txt"], 0.040086786, {"0.01": 0.088888889}),
    ],
)
def test_known_curves(files, eer, fnmrs):
    result = scores(*outside(*files))
    assert result["eer_hull"] == pytest.approx(eer, abs=5e-8)
    assert {key: result["at_fmr"][key]["fnmr"] for key in fnmrs} == pytest.approx(fnmrs, abs=1e-8)


def read_plainly(*files):
    """Mated and non-mated scores, without Muster's reader."""
    if len(files) == 2:
        return [np.loadtxt(file) for file in files]
    if files[0].suffix == ".csv":
        matrix = np.loadtxt(files[0], str, delimiter=",")[1:, 1:].astype(float)
        return matrix.diagonal(), matrix[~np.eye(len(matrix), dtype=bool)]
    table = np.loadtxt(files[0], str)
    values = table[:, -1].astype(float)
    mated = table[:, 0] == ("1" if table.shape[1] == 2 else table[:, -3])
    return [values[side & ~np.isnan(values)] for side in (mated, ~mated)]


@pytest.mark.parametrize(
    "names",
    [
        *([f"nist_bssr1/{name}.csv"] for name in ("finger-right", "face-C")),
        *([f"bob_measure/{name}-1.txt"] for name in ("dev", "test")),
        *([f"bob_bio_base/dev-{columns}col.txt"] for columns in (4, 5)),
        *(
            [f"bob_bio_base/scores-cmc-4col{end}.txt"]
            for end in ("", "-open-set", "-open-set-one-error", "-open-set-two-errors")
        ),
        *(
            [f"bob_measure/{name}-positives.txt", f"bob_measure/{name}-negatives.txt"]
            for name in ("linsep", "nonsep")
        ),
        *([f"pyeer/exp{n}_true.txt", f"pyeer/exp{n}_false.txt"] for n in (1, 2)),
    ],
)
def test_the_eer_agrees_with_scikit_learn(names):
    files = outside(*names)
    assert scores(*files)["eer"] == pytest.approx(usual_eer(*read_plainly(*files)), abs=1e-12)


def test_the_eer_of_bona_fide_against_attacks_agrees_with_scikit_learn():
    table = pl.read_csv(*outside("bob_pad/per-species.csv"))
    sides = [table.filter(is_bonafide=kind)["score"].to_numpy() for kind in (True, False)]
    assert ma.det_curve(*sides).eer == pytest.approx(usual_eer(*sides), abs=1e-12)


def test_known_fingerprint_searches():
    result = scores(*outside("nist_bssr1/finger-right.csv"), "--threshold", 25)
    assert [round(517 * result["cmc"][rank - 1]) for rank in (1, 5, 10)] == [481, 490, 492]
    assert result["at_fmr"]["0.001"]["threshold"] == 25
    assert result["at_fmr"]["0.001"]["fmr"] == pytest.approx(0.00095962095)
    rates = result["at_threshold"]
    assert rates["fpir_mates_removed"]["value"] == pytest.approx(0.245648, abs=1e-6)
    assert rates["fpir"]["value"] is None
    # 24 is the 99.9th percentile of the non-mated scores.
    rates = scores(*outside("nist_bssr1/finger-right.csv"), "--threshold", 24)["at_threshold"]
    assert rates["fmr"]["design_effect"] == pytest.approx(8.0, abs=0.05)


def test_known_cmcs():
    face = scores(*outside("nist_bssr1/face-C.csv"))["cmc"]
    assert [round(517 * face[rank - 1]) for rank in (1, 5, 10)] == [457, 481, 486]
    found = scores(*outside("bob_bio_base/scores-cmc-4col.txt"))["cmc"]
    assert found[:5] == pytest.approx([0.76, 0.89, 0.96, 0.98, 1.0])
    fillers = scores(*outside("bob_bio_base/dev-4col.txt"))
    assert (fillers["mated"], fillers["non_mated"], fillers["cmc"]) == (390, 520, None)


@pytest.mark.parametrize(
    ("name", "misses", "alarms"), [("", 0, 0), ("-one-error", 1, 0), ("-two-errors", 1, 1)]
)
def test_known_open_sets(name, misses, alarms):
    files = outside(f"bob_bio_base/scores-cmc-4col-open-set{name}.txt")
    rates = scores(*files, "--threshold", 0.5)["at_threshold"]
    assert (counts(rates["fnir_rank_1"]), counts(rates["fpir"])) == ((misses, 7), (alarms, 2))


def test_known_rates_with_failures_to_acquire():
    dev, test = (
        scores(file, "--threshold", -0.008025286)
        for file in outside("bob_measure/dev-1.txt", "bob_measure/test-1.txt")
    )
    rates = [counts(dev["at_threshold"][key]) for key in ("fmr", "fnmr", "far", "frr")]
    assert rates == [(31, 495), (28, 451), (31, 521), (56, 479)]
    assert sum(dev["not_acquired"].values()) == 54
    assert [counts(test["at_threshold"][key]) for key in ("fmr", "fnmr")] == [(27, 479), (29, 473)]
    assert dev["at_threshold"]["fmr"]["subjects"] is None
    assert "assuming independent" in dev["at_threshold"]["fmr"]["method"]


def labelled(yes, no):
    return [(yes if claimed == true else no, score) for claimed, true, _, score in ROWS]


MATRIX = [(ROWS[i][1], *(row[3] for row in ROWS[i : i + 5])) for i in range(0, 50, 5)]
LAYOUTS = {
    "1/0": labelled(1, 0),
    "1/-1": labelled(1, -1),
    "1.0/0.0": labelled(1.0, 0.0),
    "score first": [row[::-1] for row in labelled("target", "nontarget")],
    "header": [("Label", "Score"), *labelled("TRUE", "FALSE")],
    "other score name": [("label", "value"), *labelled(1, 0)],
    "4 columns": ROWS,
    "5 columns": [(claimed, "m", true, probe, score) for claimed, true, probe, score in ROWS],
    "ids": [("Claimed ID", "Subject", "Probe", "Similarity"), *ROWS],
    "target as an id": [("target", "subject", "probe", "score"), *ROWS],
    "with a decision": [
        ("decision", "score", "target", "note"),
        *((int(score > 1), score, label, "") for label, score in labelled(1, 0)),
    ],
    "matrix": [("", *PEOPLE), *MATRIX],
    "matrix with a corner": [("probe", *PEOPLE), *MATRIX],
    "matrix without a corner": [PEOPLE, *MATRIX],
}
SAVED = {
    "csv": {},
    "blanks": {"mark": " "},
    "tabs, utf-16": {"mark": "\t", "encoding": "utf-16"},
    "german": {"mark": ";", "comma": True, "encoding": "cp1252"},
    "quoted commas": {"comma": True, "encoding": "utf-8-sig"},
    "blanks and commas": {"mark": " ", "comma": True},
    "titles": {"mark": ";", "comma": True, "above": "Scores\r\nExported 3 May, 2024;;\r\n;;\r\n"},
    "titles, blanks": {"mark": " ", "above": "Match scores of run 7\n\n# made by hand\n"},
    "hint": {"mark": ";", "above": "sep=;\n"},
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_however_saved(write, clean, monkeypatch, layout, saved):
    path = write(LAYOUTS[layout], **SAVED[saved])
    careful = scores(path)
    assert core(careful) == clean
    monkeypatch.setattr(files, "HEAD_BYTES", path.stat().st_size - 30)
    assert scores(path) == careful


@pytest.mark.parametrize("saved", SAVED)
def test_two_lists_however_saved(write, clean, saved):
    files = [
        write([[score] for score in values], name=name, **SAVED[saved])
        for name, values in (("a.csv", MATED), ("b.csv", NON_MATED))
    ]
    assert core(scores(*files)) == clean


@pytest.mark.parametrize("first", ["0.5x", "O.53", "0.5 3", "#DIV/0!", "1e-3.2", "73?", "ca. 2.1"])
def test_a_garbled_first_score_is_not_taken_for_a_title(write, first):
    others = write([[score] for score in NON_MATED], name="b.txt")
    mated = write([[score] for score in MATED], name="a.txt", above=f"Run 7\n{first}\n")
    result = invoke(mated, others)
    assert (result.exit_code, "row 2" in result.stderr) == (1, True), result.output


def test_what_was_passed_over_is_quoted(write):
    files = [write(zip(MATED), name=name, above="2024 results\n") for name in "ab"]
    assert "Not used: '2024 results'" in invoke(*files).stderr


def test_a_workbook(tmp_path, clean):
    with xlsxwriter.Workbook(tmp_path / "scores.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 1, "Scores")
        for number, row in enumerate([("mated", "score"), *labelled(True, False)], 2):
            sheet.write_row(number, 1, row)
    assert core(scores(tmp_path / "scores.xlsx")) == clean


def test_a_large_regular_file_is_not_read_row_by_row(write, monkeypatch):
    monkeypatch.setattr(files, "decode", pytest.fail)
    rows = "0;0,25\r\n" * 150_000 + "1;0,75\r\n1;0,125\r\n1;NA\r\n0;\r\n\r\n"
    result = scores(write(rows, above="Run 7\r\n\r\nlabel;score\r\n"))
    assert (result["mated"], result["non_mated"]) == (2, 150_000)
    assert result["not_acquired"] == {"mated": 1, "non_mated": 1}
    assert result["eer_hull"] == pytest.approx(1 / 3)


def test_a_bad_cell_deep_in_a_large_file_is_named(write):
    result = invoke(write("0 0.25\n1 0.5\n" * 80_000 + "1 O.5\n"))
    assert "row 160001, 'O.5' is not a score" in result.stderr


@pytest.mark.parametrize("marker", ["", "nan", "NA", "#N/A", "-"])
def test_a_missing_score_is_a_failure_to_acquire(write, marker):
    result = scores(write([(1, marker), (1, 2.5), (0, 1.5), (0, marker)]), "--threshold", 1)
    rates = [counts(result["at_threshold"][key]) for key in ("fnmr", "frr", "fmr", "far")]
    assert rates == [(0, 1), (1, 2), (1, 1), (1, 2)]


def test_a_number_can_mark_a_failure(write):
    result = scores(write([(1, -9.0), (1, 2.5), (0, 1.5)]), "--missing", -9)
    assert (result["eer"], result["not_acquired"]["mated"]) == (0, 1)


def test_reversed_scores_are_pointed_out(write, clean):
    rows = [(label, -score) for label, score in labelled(1, 0)]
    assert "add --distance" in invoke(write(rows)).stderr
    assert invoke(write(rows), "--distance").stderr == ""
    assert scores(write(rows), "--distance")["eer"] == clean["eer"]
    assert scores(write([("label", "distance"), *rows]))["eer"] == clean["eer"]
    assert "drop --distance" in invoke(write(labelled(1, 0)), "--distance").stderr


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        ("accepted,score\n1,2\n0,1\n", "own decision", "--label-column accepted"),
        ("decision,value\n1,2.5\n0,1.5\n", "'decision'", "--label-column 1"),
        ("label,score,llr\n1,2,0\n0,1,5\n", "--score-column", "--score-column score"),
        ("a 2.5 1\nb 1.5 0\n", "3 columns", "--score-column 2 --label-column 3"),
        ("1 1 a x 2.5\n0 1 b x 1.5\n", "5 columns", "--label-column 1"),
        ("a a 1 2.5\na b 1 1.5\nb b 0 3.5\n", "several ways", "--subject-column 2"),
        ("vendor,label,score\na,1,.9\na,0,.1\nb,1,900\nb,0,100\n", "--by", "--where vendor=b"),
        ("model,label,score\na,1,.9\na,0,.1\nb,1,.8\nb,0,.2\n", "--pool", "--pool"),
        (
            "lab,label,score\n" + "a,1,.9\na,0,.1\nb,1,900\nb,0,100\n" * 2,
            "mixes the systems",
            "--where lab=a",
        ),
        ("0,1\n1,900\n0,100\n1,700\n", "--header", "--header"),
        (
            "a a 700 .1\nb b 810 .3\nc c 650 .2\na b 100 .2\nb c 220 .1\nc a 310 .3\n",
            "column 3 tells",
            "--score-column 3 --subject-column 2 --reference-column 1",
        ),
        ("G 2.5\nI 1.5\n", "--mated-label", "--mated-label G"),
        ("1;2,500\n0;1,250\n", "--decimal", "--decimal comma"),
        ("1;2,500\n0;900\n", "--decimal", "--decimal point"),
        ("1 2.5\n0 1.5\n-1 0.5\n", "both 0 and -1", "--mated-label 1"),
        ("system,label,score\na,1,2\na,0,1\nb,1,0\nb,0,7\n", "--where", "--where system=a"),
        ("0,1,2\n1,9,3\n2,4,8\n", "--matrix", "--matrix"),
    ],
)
def test_an_unclear_file_names_the_option_that_settles_it(write, text, message, options):
    result = invoke(write(text))
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert scores(write(text), *options.split())["eer"] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no scores"),
        ("0.5\n0.7\n", "one list"),
        ("1 0.5\n1 0.7\n", "no non-mated scores"),
        ("1 x0.5\n1 0.7\n0 0.2\n", "row 1, 'x0.5'"),
        ("a a p oops\na b q 0.7\nb b q 0.2\na a r 1\n", "row 1, 'oops'"),
        ("1;0.5\n0;0,25\n1;0.75\n", "row 2, '0,25'"),
        ("label,score\n1,0.5\n0,0.2\n1,0,7\n0,0.1\n", "row 4 has more"),
        ("label,score\n1,0,5\n0,0,2\n", "--score-column"),
        (",a,b\na,2,1\nb,1,2\nTotal,3,3\n", "row 4, 'total' is a summary"),
        ("1 inf\n0 0.2\n", "infinitely good"),
        ("score,target\n#DIV/0!,true\n0.2,false\n0.7,true\n", "row 2, '#DIV/0!'"),
        ("0,1\n1,0.9\n0,0.2\n1,0.7\n", "row 1 looks like a header"),
        (",a,b\na,2,1\nb,1,2\nFrom the lab\n", "row 4 has no score"),
        ("a a p 0.9\nb a p 0.2\nb b q 0.8\nEnd of file\n", "row 4 has no score"),
        ("subject,claimed,score\nab,ab,0.9\nab,cd,0.2\ncd,c", "row 4 has no score"),
        ("\0\1\2PNG", "cannot be read as text"),
    ],
)
def test_a_bad_file_gives_a_message(write, text, message):
    result = invoke(write(text))
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_thousands_marks(write):
    for rows in ("1;1.234,5\n0;999,5\n", "1;1,234.5\n0;999.5\n", "1;1'234.5\n0;−3\n"):
        assert scores(write(rows))["at_fmr"]["0.01"]["threshold"] == 1234.5


def test_ids_ignore_case_unless_it_tells_people_apart(write):
    assert scores(write(",Al,Bo\nal,2,1\nBO,1,2\n"))["mated"] == 2
    assert scores(write(",ab,aB\nab,2,1\naB,1,2\n"))["non_mated"] == 2
    assert "for 1 subject" in invoke(write(",al,bo\nal,2,1\nb0,1,2\n")).stderr


def test_a_probe_with_two_mates_is_one_search(write):
    rows = "a a p 9\na a p 1\nb a p 5\na b q 7\na b q 2\nb b q 6\n"
    assert scores(write(rows))["cmc"] == [0.5, 1, 1]


def test_an_unreachable_fmr_has_no_threshold(write):
    point = scores(write("1 0.5\n0 0.5\n"))["at_fmr"]["0.01"]
    assert point == {"threshold": None, "fmr": 0, "fnmr": 1}


def test_the_text_gives_counts_and_intervals(write):
    text = invoke(write(ROWS), "--threshold", 1).stdout
    misses = sum(score < 1 for score in MATED)
    for part in ("4 columns", "subject bootstrap", f"({misses} of 10; 95% interval", "Rank 1"):
        assert part in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.9 0.8 0.5 0.7\n", "more than one column"),
        ("0.9,0.8,0.5,0.7\n", "more than one column"),
        ("[0.9, 0.8, 0.5, 0.7]\n", "more than one column"),
        ("0.9 55.5\n0.8 60.1\n0.5 70.2\n", "more than one column"),
        ("genuine,impostor\n0.9,0.1\n0.8,0.2\n,0.3\n", "more than one column"),
        ("0\n0.9\n0.8\n0.5\n", "row 1 looks like a header"),
        ("3\n0.9\n0.8\n0.5\n", "row 1 looks like a header"),
        ("label,score\n1,0.9\n0,0.8\n1,0.5\n", "both mated and non-mated"),
    ],
)
def test_a_list_that_holds_more_than_its_scores_is_not_guessed_at(write, text, message):
    result = invoke(write(text), write("0.1\n0.2\n", name="others.txt"))
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_list_with_a_numbered_header_and_rows(write, clean):
    mated = write([*enumerate(MATED)], above=",0\n")
    others = write([*enumerate(NON_MATED)], above=",0\n", name="others.csv")
    assert core(scores(mated, others)) == clean


def test_zeros_and_failures_at_either_end_are_still_scores(write):
    assert scores(write("0\n0.5\n0\n0.7\n"), write("0.0\n0.1\n0.2\n0.3\n", name="b"))["mated"] == 4
    for last, missed in (("b,,", [1, 1]), ("outsider,nan,nan", [0, 2])):
        found = scores(write(f",a,b\na,2,1\nb,1,2\n{last}\n"))
        assert [*found["not_acquired"].values()] == missed
