"""Attacks on a keyed phone, from the keyboard."""

import json
from collections import Counter

from PIL import Image

from muster_analysis.study import analyse
from muster_app.gui.widgets.table import TableView
from tests.support.safekeeping import command
from tests.support.scripted import counts
from tests.support.station import rehearsal_folder
from tests.support.studies import query, simulated

PHONE = {"modality": "face", "keyed": True, "scores": "none", "handsets": ["A"]}
ONCE = {"attempts_per_transaction": 1, "presentations_per_attempt": 1}
PLAN = {
    "systems": {"phone": PHONE | {"recognition": ONCE}},
    "visits": [{}, {"genuine": 1}],
    "attacks.species": {name: {"modality": "face"} for name in ("print", "mask")},
    "attacks.transactions": 3,
    "attacks.bona_fide": 2,
    "environment": {},
}
PROFILE = """title = "Ours"
source = "The lab"
edition = "1"
[[attacks]]
name = "IAPAR"
at_most = {}
species = 2
sources = 1
attacks_each = 3
"""


def test_a_series_of_attacks_on_a_keyed_phone(operator, tmp_path):
    folder, photo = tmp_path / "study", tmp_path / "print.jpg"
    exif = Image.Exif()
    exif[0x010F] = "A camera's maker"
    Image.new("RGB", (2400, 1800), "teal").save(photo, exif=exif)
    (source,) = rehearsal_folder(folder, "attacks", PLAN, 1)
    operator.open(folder).check_in(source)
    operator.finish({"keyed_outcome": "A", "wipe": "Y"})

    operator.station.show_page("Attacks")
    page = operator.station.page("Attacks")
    for downs, file in ((0, photo), (1, "")):
        operator.click(page, "Register an artefact…")
        operator.dialog("Register")
        operator.type(f"{source}\t")
        operator.press(*["Down"] * downs)
        operator.type(f"\tEF\tpaper\t2,5\t{file}\n")
        operator.no_dialog()
        operator.settle()
    operator.until(lambda: len(page.table.rows) == 2 and page.run.isEnabled())
    page.table.setFocus()
    operator.press("Return")
    operator.dialog("Attack the references")
    operator.type(f"{source}\n")
    operator.until(lambda: operator.workspace.visit_running)

    keys = {"Attack: print": ["D", "R", "F"], "Attack: mask": ["A", "A", "D"], "Bona": ["A", "D"]}
    while question := operator.question():
        key = "Space"
        if question.topic == "keyed_outcome":
            trial = operator.console.view.step.trial
            key = next(left for start, left in keys.items() if trial.startswith(start)).pop(0)
        operator.answer(question.topic, key)
    operator.until(lambda: [str(row[-1]) for row in page.table.rows] == ["Complete"] * 2)
    assert operator.station.current == "Attacks"

    rows = query(
        folder,
        """SELECT kind, species, disposition, accepted, outcome, attack_detected
        FROM transactions t JOIN attempts a ON a.transaction_id = t.id WHERE visit = 0""",
    )
    assert Counter(rows) == {
        ("attack", "print", "decided", 0, "not_acquired", 1): 1,
        ("attack", "print", "decided", 0, "non_match", None): 1,
        ("attack", "print", "undecided", 0, "not_acquired", None): 1,
        ("attack", "mask", "decided", 1, "match", None): 2,
        ("attack", "mask", "decided", 0, "not_acquired", 1): 1,
        ("bona_fide", None, "decided", 1, "match", None): 1,
        ("bona_fide", None, "decided", 0, "not_acquired", 1): 1,
    }
    phone = analyse(folder).systems["phone"]
    assert phone.attacks.worst == "mask"
    assert (counts(phone.rate("iapar")), counts(phone.rate("bpcer"))) == ((2, 3), (1, 2))
    assert phone.rates["far"].trials == phone.rates["frr"].trials == 0

    for limit, verdict in ((0.7, "pass"), (0.15, "fail")):
        (profile := tmp_path / "ours.toml").write_text(PROFILE.format(limit))
        judged = json.loads(command("results", folder, "--json", "--profile", profile).stdout)
        (criterion,) = judged["profile"]["criteria"]
        assert (criterion["value"], criterion["verdict"]) == (2 / 3, verdict)

    mask, printed = json.loads(command("artefacts", "list", folder, "--json").stdout)
    assert (printed["materials"], printed["cost"], mask["photo_sha256"]) == ("paper", 2.5, None)
    stored = operator.workspace.study.vault.files.get(source, printed["photo_sha256"])
    assert b"camera" in photo.read_bytes()
    assert b"camera" not in stored.data


def test_stored_samples_are_run_from_the_page(operator, tmp_path):
    few = {"attacks.sources": 1, "attacks.transactions": 2, "visits": [{}], "environment": {}}
    operator.open(simulated(tmp_path / "study", 1, template="attacks", changes=few))
    operator.station.show_page("Attacks")
    operator.click(operator.station.page("Attacks"), "Run stored samples…")
    operator.click(operator.dialog("Run the stored"), "Run")
    shown = operator.dialog("Stored attacks")
    rows = shown.findChild(TableView).rows
    assert [row[1] for row in rows] == ["printed photo", "video replay", "gelatine finger"]
    assert all(row[2].endswith("of 2") for row in rows)
    shown.accept()
