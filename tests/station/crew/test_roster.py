import csv
import io
from random import Random

import pytest
import xlsxwriter

from muster_station.crew import members, roster
from muster_station.crew.roster import reading
from muster_station.desk import corrections, crew_list
from muster_station.errors import MusterError
from muster_station.store.erasure import erasure, suppression
from tests.support.studies import held_key, open_rehearsal, plan_text

ROWS = [
    ["id", "name", "contact", "age", "gender"],
    ["007", "Anna Müller", "anna@example.org", "34", "female"],
    ["012", "Okafor, Ben", "", "51", "male"],
    ["E-5", "Zoë Weiß", "0170 555", "declined", "other"],
]
PEOPLE = [
    ("007", "Anna Müller", "anna@example.org", {"age": 34, "gender": "female"}),
    ("012", "Okafor, Ben", "", {"age": 51, "gender": "male"}),
    ("E-5", "Zoë Weiß", "0170 555", {"age": "declined", "gender": "other"}),
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def study(tmp_path):
    with open_rehearsal(
        tmp_path / "study", plan_text(), passphrase=held_key(tmp_path / "study")
    ) as opened:
        yield opened


def look(study, content):
    path = study.folder.parent / "roster.csv"
    content = as_csv(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return roster.preview(study, path)


def load(study, content, **options):
    shown = look(study, content)
    roster.apply(study, shown, **options)
    return shown


def held(study):
    return [
        (r.person.roster_id, r.person.name, r.person.contact, dict(r.demographics))
        for r in members.registrations(study).values()
    ]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return path


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        as_csv(ROWS, delimiter=";").encode("utf-8-sig"),
        as_csv(ROWS, delimiter=";").encode("cp1252"),
        as_csv(ROWS, delimiter="\t").encode("utf-16"),
        as_csv(ROWS, lineterminator="\r"),
        [["Crew list, spring"], ["Name", "A. Manager"], [], *ROWS[:2], [], [""] * 5, *ROWS[2:]],
        [*ROWS[:2], ROWS[0], *ROWS[2:], ROWS[1], ["Total", "", "", "85"], ["Exported on 3 May"]],
        [row[::-1] for row in ROWS],
        "Participant No.;Vorname;Name;E-Mail;Phone;Age (years);SEX\n"
        '="007";Anna;Mu\u0308ller;anna@example.org;;34,0;F\n'
        "'012;;Okafor, Ben;n/a;;51 years; m \n"
        "E-5;Zoë\xa0;Weiß;;0170 555;Prefer not to say;D\n",
    ],
)
def test_a_roster_as_people_save_it_gives_the_same_crew_and_can_be_repeated(study, content):
    load(study, content)
    assert held(study) == PEOPLE
    assert load(study, ROWS).summary == "0 new, 3 already registered"
    assert held(study) == PEOPLE


def test_the_sheet_with_the_people_is_found_and_others_are_named(study, tmp_path):
    sheets = {"Cover": [["Study", "Doors"], ["Lab", "North"]], "Crew": ROWS, "Spare": [["id"], [1]]}
    shown = roster.preview(study, workbook(tmp_path / "crew.xlsx", **sheets))
    roster.apply(study, shown)
    assert held(study) == PEOPLE
    assert "Spare" in shown.notes[0]


def test_every_error_is_named_by_row_and_column_and_nobody_is_added(study):
    rows = [*ROWS, ["1", "A", "", "old", "2"], ["007", "B"], ["1.2E+11"], ["", "", "", "200"]]
    rows += [["", "", "", "20"], ["9", "Weber", "Anna", "", "30", "female"]]
    with pytest.raises(roster.RosterError, match="Row 5, column 'age': 'old'"):
        load(study, rows)
    assert [error[:2] for error in look(study, rows).errors] == [
        (5, "age"),
        (5, "gender"),
        (6, "id"),
        (7, "id"),
        (8, "age"),
        (9, ""),
        (10, ""),
    ]
    assert not study.subjects.all() and not study.vault.people()


def test_a_failure_half_way_adds_nobody(study, monkeypatch):
    def fail(*_, **__):
        raise MusterError("The disk is full.")

    with monkeypatch.context() as patched, pytest.raises(MusterError, match="full"):
        patched.setattr(study.events, "add", fail)
        load(study, ROWS)
    assert held(study) == []
    load(study, ROWS)
    assert held(study) == PEOPLE


def test_unknown_columns_are_listed_and_never_stored(study):
    shown = load(study, "id,diagnosis,sex,gender\n1,PRIVATE-WORD,M,other\n")
    assert shown.notes == [
        "These columns are not read, and are not stored: diagnosis, sex.",
        "No column was found for: age.",
    ]
    assert held(study) == [("1", "", "", {"gender": "other"})]
    assert b"PRIVATE" not in (study.folder / "study.db").read_bytes()


def test_a_lone_id_is_a_person_and_lone_words_are_a_remark(study):
    shown = load(study, "id,age\nGroup A\n24 B 1,20\n24 B 2\nN=2\nConfidential\n")
    assert [person[0] for person in held(study)] == ["24 B 1", "24 B 2"]
    assert shown.notes[-1].endswith("passed over: 2, 5, 6.")


def test_two_columns_that_disagree_on_one_thing_are_refused(study):
    (error,) = look(study, "id,age,Age\n1,30,31\n").errors
    assert error[:2] == (1, "Age")


def test_language_and_habituation(study):
    load(study, "id,Language,Habituation finger-a,face-c familiarity\n1,German,Daily,nie\n2,en-GB")
    first, second = members.registrations(study).values()
    assert (first.language, first.habituation) == ("de", {"finger-a": "daily", "face-c": "never"})
    assert (second.language, second.habituation) == ("en", {})


@pytest.mark.parametrize("names", [True, False])
def test_an_id_that_lost_its_zeros_is_not_a_second_person(study, tmp_path, names):
    load(study, [["id", "name", "age"], ["007", "Anna" * names, "34"]])
    resaved = workbook(tmp_path / "r.xlsx", Crew=[["id", "name", "age"], [7, "Anna" * names, 34]])
    shown = roster.preview(study, resaved)
    assert roster.apply(study, shown) == {}
    assert "leading zeros" in shown.entries[0].note
    assert held(study) == [("007", "Anna" * names, "", {"age": 34})]


def test_a_nameless_row_that_lost_its_zeros_and_differs_is_never_applied(study):
    load(study, "id,age\n007,34\n")
    with pytest.raises(roster.RosterError, match="leading zeros"):
        load(study, "id,age\n7,60\n", update=True)


def test_ids_that_differ_only_in_zeros_may_be_two_people_and_are_flagged(study):
    content = "id,name\n007,Anna\n7,Ben\n"
    assert list(load(study, content).duplicates) == [3]
    assert load(study, "id,name\n7,Ben\n007,Anna\n").summary == "0 new, 2 already registered"


def test_a_changed_row_is_refused_until_asked_for_and_a_blank_takes_nothing_away(study):
    load(study, ROWS)
    pin = study.vault.person("S0001B").pin
    changed = "id,name,age,gender\n007,,35,\n99,New Person,20,f\n"
    with pytest.raises(roster.RosterError, match="column 'age': S0001B has '34', the roster '35'"):
        load(study, changed)
    assert held(study) == PEOPLE
    load(study, changed, update=True)
    assert held(study)[0] == (*PEOPLE[0][:3], {"age": 35, "gender": "female"})
    assert (len(held(study)), study.vault.person("S0001B").pin) == (4, pin)


def test_an_id_given_to_someone_else_never_overwrites_its_holder(study):
    load(study, ROWS)
    with pytest.raises(roster.RosterError, match="quite another name"):
        load(study, "id,name\n007,Carl Berg\n", update=True)


def test_without_ids_namesakes_stay_apart_and_a_doubtful_row_is_refused(study):
    content = "name,age\nAnna Berg,30\nAnna Berg,60\n"
    assert list(load(study, content).duplicates) == [3]
    assert load(study, content).summary == "0 new, 2 already registered"
    with pytest.raises(roster.RosterError, match="has this name, but another age"):
        load(study, "name,age\nAnna Berg,31\n", update=True)


def test_a_possible_duplicate_is_listed_until_a_person_decides(study):
    load(study, ROWS)
    shown = load(study, "id,name\n88,MUELLER Anna\n")
    assert shown.duplicates == {2: "It has the same name as S0001B."}
    assert crew_list.everyone(study)[0].lookalikes == {"S0004E": "name"}
    corrections.relate(study, "S0004E", "S0001B", "distinct")
    assert not any(member.lookalikes for member in crew_list.everyone(study))


@pytest.mark.parametrize(
    "row",
    [
        ROWS[1],
        ["99", "MUELLER, Anna", "", "35", "f"],
        ["7", "Anna Schmidt", "", "", ""],
        ["", "A. M.", "Anna@Example.org", "", ""],
    ],
)
def test_an_edited_roster_does_not_bring_back_someone_who_was_erased(study, row):
    load(study, ROWS)
    erasure.erase(study, study.subjects.all()[0])
    shown = load(study, [ROWS[0], ["5", "New Person", "", "", ""], row, *ROWS[2:]])
    assert shown.summary == "1 new, 2 already registered, 1 not added again"
    assert [name for _, name, *_ in held(study)] == ["Okafor, Ben", "Zoë Weiß", "New Person"]
    assert roster.apply(study, roster.preview(study, shown.path, admit=[3])).keys() == {3}


def test_what_is_kept_of_an_erased_person_fits_many_others(study):
    load(study, ROWS)
    erasure.erase(study, study.subjects.all()[0])
    (note,) = study.vault.notes().values()
    kept = suppression.tags(study)
    fitting = sum(suppression.tag(("name", f"person {n}")) in kept for n in range(100_000))
    assert len(note) == 16 and 10 < fitting < 50


def test_a_preview_for_a_log_quotes_no_name_or_contact(study):
    load(study, ROWS)
    path = look(study, [ROWS[0], ["007", "Anna Weber", "a@example.org", "35", "f"]]).path
    said = [change.message[7:] for change in roster.preview(study, path, discreet=True).changes]
    assert said == ["has another name.", "has another contact.", "has '34', the roster '35'."]


def test_a_preview_that_is_out_of_date_is_not_applied(study):
    shown = look(study, ROWS)
    roster.apply(study, shown)
    with pytest.raises(MusterError, match="changed since the preview"):
        roster.apply(study, shown)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("age,gender\n30,f\n", "no header"),
        ("id,name\n", "lists nobody"),
        ("id\n" + "1\n" * reading.MAX_ROWS, "over 50,000 rows"),
        (b"x" * (reading.MAX_BYTES + 1), "over 20 MB"),
    ],
    ids=range(5),
)
def test_what_is_no_roster_is_refused_with_the_cause(study, content, cause):
    with pytest.raises(MusterError, match=cause):
        look(study, content)


def test_overlapping_parts_of_a_list_in_any_order_register_each_person_once(study):
    chance = Random(1)
    names = ["Ada Lind", "Bo Lind", "Cy Roth", ""]
    people = [[f"{n:04d}", chance.choice(names), "", str(20 + n), "f"] for n in range(40)]
    for _ in range(6):
        load(study, [ROWS[0], *chance.choices(people, k=15)])
    load(study, [ROWS[0], *people])
    assert sorted((id, facts["age"]) for id, _, _, facts in held(study)) == [
        (f"{n:04d}", 20 + n) for n in range(40)
    ]


def test_a_failed_formula_is_no_blank_and_a_workbook_may_have_the_wrong_ending(study, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "roster.xls") as book:
        sheet = book.add_worksheet()
        sheet.write_row(4, 2, ["id", "name"])
        sheet.write(5, 2, "7")
        sheet.write_formula(5, 3, "=Gone!A1", None, "#REF!")
    (error,) = roster.preview(study, tmp_path / "roster.xls").errors
    assert error[:2] == (6, "name") and "#REF!" in error.message
