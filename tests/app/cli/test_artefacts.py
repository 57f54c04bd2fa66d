import json

import pytest

from tests.support.safekeeping import command
from tests.support.studies import simulated

SMALL = {"attacks.sources": 1, "attacks.transactions": 1, "visits": [{}], "environment": {}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return simulated(
        tmp_path_factory.mktemp("artefacts") / "s", 2, template="attacks", changes=SMALL
    )


def listed(folder):
    rows = json.loads(command("artefacts", "list", folder, "--json").stdout)
    return {row["code"]: row for row in rows}


def test_an_artefact_is_registered_corrected_and_destroyed_after_an_erasure(folder):
    added = command("artefacts", "add", folder, "s0002c", "Printed Photo", "--cost", "1,5")
    code = added.stdout.strip()
    command("artefacts", "edit", folder, code, "--materials", "matt paper")
    row = listed(folder)[code]
    assert (row["cost"], row["materials"], row["status"]) == (1.5, "matt paper", "1 to make")

    erased = command("crew", "erase", folder, "S0002C", "--yes")
    assert f"Destroy the artefact {code} (printed photo)" in erased.stdout
    assert listed(folder)[code] == {
        "code": code,
        "species": "printed photo",
        "status": "Destroy it",
    }
    assert command("artefacts", "destroyed", folder, code, "A-NONE").exit_code == 1
    assert code in command("artefacts", "list", folder).stdout
    command("artefacts", "destroyed", folder, code)
    assert code not in listed(folder)
    assert command("verify", folder).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["S0001B", "printed foto"], "Did you mean 'printed photo'"),
        (["S0009K", "printed photo"], "not a subject"),
        (["S0001B", "printed photo", "--cost", "ten"], "not a number"),
        (["S0001B", "printed photo", "--instance", "left"], "leave out 'left'"),
        (["S0001B", "printed photo", "--photo", __file__], "is not an image"),
    ],
)
def test_bad_input_is_refused_and_registers_nothing(folder, arguments, said):
    before = listed(folder)
    assert said in command("artefacts", "add", folder, *arguments).stderr
    assert listed(folder) == before
