"""The drivers that need no device keep the same contract as those that do."""

import pytest

from muster_drivers import catalogue, contract
from muster_drivers.process import host
from muster_station.clock import VirtualClock
from muster_station.plan.score_rule import ScoreRule
from muster_station.ports import CaptureRequest, StandIn
from tests.drivers.test_hardware_contract import DRIVERS as HARDWARE
from tests.support import needs
from tests.support.models import installed_models  # noqa: F401

CORPORA = {
    "corpus": "orl_faces",
    "nbis": "fvc2002_db1_b",
    "dlib": "orl_faces",
    "ge2e": "speechocean762_adults",
    "pocketsphinx": "fsdd",
}
DRIVERS = [
    *(("source", name) for name in ("corpus", "synthetic", "simulated")),
    *(("matcher", name) for name in ("nbis", "dlib", "ge2e", "simulated")),
    ("sensor", "simulated"),
    ("transcriber", "pocketsphinx"),
]


@pytest.mark.usefixtures("installed_models")
@pytest.mark.parametrize(("role", "name"), DRIVERS)
def test_the_contract_holds(role, name):
    source, settings, people = "simulated", {}, ["one", "two"]
    if name in CORPORA:
        folder = needs.data(f"samples/{CORPORA[name]}")
        source, settings = "corpus", {"folder": str(folder)}
        people = sorted(person.name for person in folder.iterdir() if person.is_dir())[:2]
    with host.start("source", source, settings, clock=VirtualClock()) as stand_in:
        samples = [stand_in.capture(CaptureRequest(30, StandIn(p, 1))).sample for p in people]
    rule = ScoreRule("distance" if name == "dlib" else "similarity", None)
    trial = contract.CheckInputs(samples, rule, timeout_s=30, stand_in=StandIn(people[0], 1))
    with host.start(
        role, name, settings if name == "corpus" else {}, clock=VirtualClock()
    ) as driver:
        assert contract.check(driver, trial) == contract.ContractFindings()


def test_no_driver_is_left_out():
    replayed = [("source", "uru4500"), ("source", "nb1010")]  # In test_usb_readers.py.
    held = {*DRIVERS, *replayed, *(row[:2] for row in HARDWARE)}
    assert held == {(role, name) for role, names in catalogue.DRIVERS.items() for name in names}
