import unicodedata
from random import Random

import pytest

from muster_station.protocol.person import Person
from muster_station.store.erasure.redaction import redactor


def redacted(text, person, *staying):
    return redactor([("S0001B", person)], map(Person, staying))(text)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("王伟", "Came with 王伟 today.", "Came with [erased] today."),
        ("山田太郎", "山田太郎さんと来た", "[erased]さんと来た"),
        ("山田 太郎", "今日は山田太郎と", "今日は[erased]と"),
        (
            "김민수",
            unicodedata.normalize("NFD", "김민수가 왔다"),
            "[erased]" + unicodedata.normalize("NFD", "가 왔다"),
        ),
        ("Ann Müller", "Ann Müllers Bruder", "[erased]s Bruder"),
        ("Ann Müller", "With Ann Mu\u0308ller.", "With [erased]."),
        ("Ann Mu\u0308ller", "MUELLER, ANN was late", "[erased] was late"),
        ("Ann Müller", "Ａｎｎ\u00a0Mül\u00adlerさん", "[erased]さん"),
        ("Zoë Groß", "zoe gross, café", "[erased], café"),
        ("Işık Yılmaz", "IŞIK YILMAZ'ın", "[erased]'ın"),
        ("Анна Петрова", "с Анной Петровой вчера", "с [erased] вчера"),
        ("דנה לוי", "הגיע עם ודנה לוי", "הגיע עם ו[erased]"),
        ("Cy Old Dorn", "Cy Dorn came", "[erased] came"),
        ("Ann", "Ann's annual check", "[erased]'s annual check"),
        ("Bo Ek", "een boek, and Bo Ekdahl", "een boek, and Bo Ekdahl"),
        ("", "Badge s0001b was lost", "Badge [erased] was lost"),
    ],
)
def test_a_name_goes_in_any_script_and_form(name, text, expected):
    assert redacted(text, Person(name)) == expected


@pytest.mark.parametrize(
    ("person", "text", "expected"),
    [
        (Person(roster_id="120"), "Lamp gave only 120 lx.", "Lamp gave only 120 lx."),
        (Person(roster_id="120"), "With participant no. 120.", "With [erased]."),
        (Person(roster_id="007"), "007 scored 0.007", "[erased] scored 0.007"),
        (Person(roster_id="P-17"), "p-17 and P-170", "[erased] and P-170"),
        (Person(contact="0171 2345678; a@example.org"), "+49 171/234 5678", "[erased]"),
        (Person(contact="0171 2345678; a@example.org"), "A@example.org, 171", "[erased], 171"),
    ],
)
def test_ids_and_contacts_go_and_measurements_stay(person, text, expected):
    assert redacted(text, person) == expected


def test_a_name_that_only_looks_alike_stays():
    text = "王伟明, 王伟 and Ann Müller-Berg"
    assert redacted(text, Person("王伟"), "王伟明") == "王伟明, [erased] and Ann Müller-Berg"
    assert redacted(text, Person("Ann Müller"), "Ann Müller-Berg") == text


def test_any_name_goes_in_each_unicode_form_and_the_rest_stays_as_typed():
    chance = Random(1)
    scripts = [
        "aeéñøßçłžỹ",
        "αβγδεζηθ",
        "бвгдёжзий",
        "王伟山田太郎",
        "김민수이",
        "अनिलकुमार",
        "محمدعلي",
    ]
    for _ in range(300):
        letters = chance.choice(scripts)
        name = " ".join(letters[0] + "".join(chance.choices(letters, k=4)) for _ in range(2))
        form = chance.choice(["NFC", "NFD", "NFKC", "NFKD"])
        typed = unicodedata.normalize(form, chance.choice([name, name.upper()]))
        assert redacted(f"ﬁ u\u0308 ({typed}) ½", Person(name)) == "ﬁ u\u0308 ([erased]) ½", name
