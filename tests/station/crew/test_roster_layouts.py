"""Survey tools' exports, columns that are mapped by hand, and code pages."""

import json
from pathlib import Path

import pytest

from muster_station.crew import members, roster
from muster_station.crew.roster import mapping
from muster_station.errors import MusterError
from tests.support.studies import held_key, open_rehearsal, plan_text

EXPORTS = Path(__file__).parent / "rosters"
ALPHA, BETA = ("Alpha One", "a1@example.org"), ("Beta Two", "b2@example.org")
WOMAN, MAN = {"age": 31, "gender": "female"}, {"age": 45, "gender": "male"}
FORM = [
    ("", *ALPHA, WOMAN),
    ("", *BETA, MAN),
    ("", "Gamma Three", "c3@example.org", {"age": 28, "gender": "declined"}),
]
CODED = "Who,Q7,Q8\nAlpha One,1,31\nBeta Two,2.0,-99\n"
EXPLAINED = "name=who", "gender=Q7", "gender:1=female", "gender:2=male", "age=Q8", "age:-99="


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    """For previews, which change nothing."""
    folder = tmp_path_factory.mktemp("rosters") / "study"
    with open_rehearsal(folder, plan_text(), passphrase=held_key(folder)) as opened:
        yield opened


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "study"
    with open_rehearsal(folder, plan_text(), passphrase=held_key(folder)) as opened:
        yield opened


def look(study, content, *columns, encoding="", name="roster.csv", **options):
    path = study.folder.parent / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return roster.preview(study, path, mapping.parse(columns, study.plan, encoding), **options)


def plain(registrations):
    return [
        (r.person.roster_id, r.person.name, r.person.contact, r.demographics) for r in registrations
    ]


def people(shown):
    assert not shown.errors
    return plain(entry.registration for entry in shown.entries)


def export(name):
    return (EXPORTS / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("file", "expected"),
    {
        "qualtrics/with-age.csv": [("R_aaa1", *ALPHA, WOMAN), ("R_bbb2", *BETA, MAN)],
        "qualtrics/question-row.csv": [("R_aaa1", *ALPHA, {}), ("R_bbb2", *BETA, {})],
        "qualtrics/tagged.csv": [("R_aaa1", *ALPHA, {}), ("R_bbb2", *BETA, {})],
        "redcap/raw.csv": [("1", *ALPHA, {"age": 31}), ("2", *BETA, {"age": 45})],
        "redcap/ids-only.csv": [("1", "", "", WOMAN), ("2", "", "", MAN)],
        "redcap/labels-with-events.csv": [("1", ALPHA[0], "", WOMAN), ("2", BETA[0], "", MAN)],
        "microsoft-forms/full-name.csv": FORM,
        "microsoft-forms/your-name.csv": FORM,
        "google-forms/responses.csv": [FORM[0], ("", *BETA, {"age": 45, "gender": "declined"})],
        "prolific/export.csv": [
            ("5f00000000000000000000a1", "", "", WOMAN),
            ("5f00000000000000000000a2", "", "", MAN),
        ],
        "decimal-age/participants.tsv": [
            ("sub-01", "", "", {"age": 27, "gender": "female"}),
            ("sub-02", "", "", {"age": 33, "gender": "male"}),
        ],
    }.items(),
)
def test_a_tools_export_is_read_without_options(empty, file, expected):
    shown = roster.preview(empty, EXPORTS / file)
    assert people(shown) == expected
    assert not shown.duplicates and shown.summary == f"{len(expected)} new"


def test_a_revoked_row_is_listed_and_a_first_language_need_not_be_offered(study):
    shown = roster.preview(study, EXPORTS / "prolific/export.csv")
    roster.apply(study, shown)
    assert [r.language for r in members.registrations(study).values()] == ["de", ""]
    assert "These rows are not stored (consent was revoked): 4." in shown.notes
    assert shown.notes[2].endswith("no translation: 3.")


def test_trials_of_a_survey_and_abandoned_responses_are_no_people(empty):
    start = "2030-01-06 10:00:00,2030-01-06 10:02:00"
    more = f"{start},Survey Preview,100,True,R_c,,,,,preview,EN,Test,t@example.org\n"
    more += f"{start},IP Address,5,False,R_d,,,,,anonymous,EN,,\n"
    shown = look(empty, export("qualtrics/question-row.csv") + more)
    assert len(people(shown)) == 2
    assert list(shown.sheet.passed_over.values()) == [[6], [7]]


@pytest.mark.parametrize("dropped", ["ids", "texts", "own columns"])
def test_a_trimmed_qualtrics_export_keeps_its_header_out_of_the_crew(empty, dropped):
    lines = export("qualtrics/tagged.csv").splitlines()
    if dropped == "own columns":
        lines = [",".join(line.split(",")[-2:]) for line in lines]
    else:
        del lines[2 if dropped == "ids" else 1]
    assert [person[1:3] for person in people(look(empty, "\n".join(lines)))] == [ALPHA, BETA]


def test_an_anonymous_survey_gives_people_with_only_an_id(empty):
    content = "V1,V2,V3\nResponseID,Name,StartDate\nR_a,Anonym,2030-01-05\n"
    assert people(look(empty, content)) == [("R_a", "", "", {})]


def test_a_microsoft_form_is_known_in_any_order_of_columns(empty):
    lines = export("microsoft-forms/your-name.csv").replace("Your name", "Name2").splitlines()
    assert people(look(empty, "\n".join(",".join(x.split(",")[::-1]) for x in lines))) == FORM


def test_redcaps_first_column_is_the_id_and_the_first_event_stands(empty):
    shown = look(empty, "scr,redcap_event_name,age,sex\n7,a,31,\n7,b,32,F\n8,a,45,M\n")
    assert people(shown) == [("7", "", "", WOMAN), ("8", "", "", MAN)]
    assert shown.sheet.overruled == [3]


def test_bids_codes_and_units_come_from_the_file_beside_it(empty):
    table, beside = "participant_id\tsex\tage\nsub-1\t2\t31.9\n", empty.folder.parent / "p.json"
    beside.write_text(json.dumps({"sex": {"Levels": {"1": "male", "2": "female"}}}))
    assert people(look(empty, table, name="p.tsv")) == [("sub-1", "", "", WOMAN)]
    beside.write_text(json.dumps({"age": {"Units": "months"}}))
    assert "is months" in look(empty, table, name="p.tsv").errors[-1].message


def test_a_mapping_is_remembered_for_the_same_form_only(study):
    with pytest.raises(MusterError, match="--column name=HEADING"):
        look(study, CODED)
    assert "gender:1=VALUE" in look(study, CODED, *EXPLAINED[:2]).notes[0]
    roster.apply(study, look(study, CODED, *EXPLAINED))
    assert plain(members.registrations(study).values()) == [
        ("", "Alpha One", "", WOMAN),
        ("", "Beta Two", "", {"gender": "male"}),
    ]
    later = "Q8,Who,Q7,Q9\n45,Cy Three,2,1\n"
    assert people(look(study, later)) == [("", "Cy Three", "", MAN)]
    assert 'gender="Q7"' in look(study, later).notes[0]
    assert look(study, later, "gender=Q9").errors  # Another column's 1 may mean anything.
    assert look(study, "id,gender\n9,1\n").errors
    with pytest.raises(MusterError, match="no header"):
        look(study, later, recall=False)


def test_what_is_remembered_does_not_silently_overrule_the_new_file(study):
    roster.apply(study, look(study, "id,Q4\n1,1\n", "gender=Q4", "gender:1=female"))
    gained = "id,Q4,Sex\n2,1,male\n"
    assert "--column" in str(look(study, gained).errors[0])
    assert look(study, "id,Q4,Sex\n2,1,1\n", "ignore=Q4").errors  # Q4's codes are not Sex's.
    shown = look(study, gained, "gender=Sex")
    assert people(shown) == [("2", "", "", {"gender": "male"})]
    assert not any("Remembered" in note for note in shown.notes)
    assert "female" not in look(study, "id,Q4\n3,1\n", "gender:1=male").notes[0]
    roster.apply(study, look(study, gained, "gender=Q4"))
    assert people(look(study, gained)) == [("2", "", "", {"gender": "female"})]


def test_a_column_chosen_by_hand_goes_before_any_heading(empty):
    content = "Name,First name,Surname,Age,Age\nThe Lab,Alpha,One,3,31\n"
    chosen = "first_name=First name", "last_name=surname", "age=Age #2"
    assert people(look(empty, content, *chosen)) == [("", "Alpha One", "", {"age": 31})]
    assert people(look(empty, content, "ignore=Name", "ignore=Age")) == people(
        look(empty, content, *chosen)
    )


def test_names_that_are_mapped_later_go_to_those_imported_by_contact(study):
    content = "Timestamp,Username,Who\n2030/01/05,a1@example.org,Alpha One\n"
    roster.apply(study, look(study, content))
    assert look(study, content, "name=Who").summary == "0 new, 1 filled in"


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("name", "not understood"),
        ("height=Q7", "Choose from: ignore, id"),
        ("name=Q9", "There are: Who, Q7, Q8"),
        ("name:1=Ada", "takes no codes"),
    ],
)
def test_a_mapping_that_cannot_work_says_why(empty, option, cause):
    with pytest.raises(MusterError, match=cause):
        look(empty, CODED, option)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Łucja Przykładowa", "Windows-1250"),
        ("Иван Примеров", "cp1251"),
        ("Zoë Ejémplez", "macintosh"),
    ],
)
def test_an_assumed_code_page_is_named_and_can_be_put_right(study, name, encoding):
    content = f"id;name\n1;{name}\n".encode(encoding)
    shown = look(study, content)
    assert "(Windows-1252) was assumed" in shown.notes[0] and "--encoding" in shown.notes[0]
    roster.apply(study, shown)
    roster.apply(study, look(study, content, encoding=encoding), update=True)
    assert plain(members.registrations(study).values()) == [("1", name, "", {})]
    for again in (content, content.decode(encoding)):
        assert look(study, again).summary == "0 new, 1 already registered"
    assert people(look(study, "code,name\n2,Müller\n".encode("cp1252")))[0][1] == "Müller"


def test_bytes_outside_the_code_page_and_unknown_encodings_are_refused(empty):
    content = "id,name\n1,Hélène\n".encode("mac-roman")
    with pytest.raises(MusterError, match="--encoding"):
        look(empty, content)
    with pytest.raises(MusterError, match="not an encoding"):
        look(empty, content, encoding="rot13")
    assert people(look(empty, content, encoding="mac"))[0][1] == "Hélène"
