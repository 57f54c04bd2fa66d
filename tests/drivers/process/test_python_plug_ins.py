"""Plug-ins as vendors' engineers first write them."""

import os
import sys

import pytest

from muster_drivers import contract
from muster_drivers.process import host
from muster_station.errors import SystemFailure, Unavailable
from muster_station.plan.score_rule import ScoreRule
from muster_station.ports import Enrolled, Request
from tests.support import needs
from tests.support.devices.driving import until

PRODUCT = """
from __future__ import annotations
import json
from pathlib import Path
import numpy as np
from sdk import VERSION

class Product:
    def __init__(self, library: Path, mood: str = "fine", engine: NotImported = None):
        assert isinstance(library, Path) and json.loads("1") == 1
        self.mood = mood
    def open(self):
        print("Loading…")
        return {"make": "Test", "firmware": VERSION}
    def forget(self, handle): pass
    def enrol(self, request):
        if self.mood == "textual":
            return {"outcome": "enrolled", "reference": "c0ffee00"}
        return {"outcome": "not_acquired" if self.mood == "unseen" else "enrolled"}
    def verify(self, request):
        if self.mood == "evasive":
            from muster_station.errors import Exhausted
            raise Exhausted("no more")
        score = np.float32("nan" if self.mood == "nan" else 0.5)
        return {"outcome": "compared", "score": score, "accepted": np.True_}
"""
REQUEST = Request(1, (Enrolled("handle"),))


def product(folder, mood="fine"):
    """Named like a standard module, with no context, and with its SDK beside it."""
    (folder / "json.py").write_text(PRODUCT, encoding="utf-8")
    (folder / "sdk.py").write_text('VERSION = "2"')
    settings = {"library": "lib.so", "mood": mood}
    return host.Remote(host.python_plug_in("system", "json.py:Product", settings, folder))


def test_the_usual_shortcuts_work(tmp_path):
    with product(tmp_path) as system:
        assert contract.check(system, contract.CheckInputs()) == contract.ContractFindings()
        answer = system.verify(REQUEST)
        assert (system.open().firmware, answer.score, answer.accepted) == ("2", 0.5, True)


@pytest.mark.parametrize("mood", ["nan", "evasive"])
def test_a_product_cannot_slip_a_trial_out_of_its_rates(tmp_path, mood):
    with product(tmp_path, mood) as system, pytest.raises(SystemFailure):
        system.verify(REQUEST)


def test_what_could_not_be_tried_is_not_passed(tmp_path):
    with product(tmp_path, "unseen") as system:
        assert contract.check(system, contract.CheckInputs()).untried


def test_text_is_not_passed_off_as_base64(tmp_path):
    with product(tmp_path, "textual") as system, pytest.raises(SystemFailure, match="be bytes"):
        system.enrol(REQUEST)


GATE = """
from pathlib import Path

class Gate:
    def __init__(self, flaw=""): self.flaw = flaw
    def open(self): return {"make": "Test", "serial": None}
    def forget(self, handle): Path(handle + ".ref").unlink(missing_ok=True)
    def enrol(self, request):
        if self.flaw == "finds duplicates" and any(Path().glob("*.ref")):
            return {"outcome": "refused"}
        Path(request.references[0].handle + ".ref").touch()
        return {"outcome": "enrolled", "reference": b"first"}
    def identify(self, request):
        handles = [known.handle for known in request.references]
        if self.flaw == "searches all":
            handles = [path.stem for path in Path().glob("*.ref")]
        found = [{"handle": handle, "score": 1} for handle in handles]
        if self.flaw == "crashes":
            raise MemoryError
        key = "candidate" if self.flaw == "misspells" else "candidates"
        return {"outcome": "compared", key: found or None, "flags": None, "waited_s": None}
    def verify(self, request):
        reference = request.references[0].reference
        if self.flaw == "cannot read its own" and reference != b"first":
            raise ValueError("corrupt template")
        grown = reference if self.flaw == "echoes" else reference + b" and more"
        return {"outcome": "compared", "score": 1, "reference": grown}
"""


def gate(folder, flaw=""):
    (folder / "gate.py").write_text(GATE)
    return host.Remote(host.python_plug_in("system", "gate.py:Gate", {"flaw": flaw}, folder))


@pytest.mark.parametrize(
    ("flaw", "trial", "broken", "doubted"),
    [
        ("", {"recognition": "identify"}, [], []),
        ("finds duplicates", {"recognition": "identify"}, [], []),
        ("searches all", {"recognition": "identify"}, ["not in the gallery"], []),
        ("crashes", {"recognition": "identify"}, ["MemoryError"], []),
        ("misspells", {"recognition": "identify"}, [], ["'candidate'", "did not recognise"]),
        ("", {"may_adapt": True}, [], []),
        ("", {}, [], ['adapts = "no"']),
        ("echoes", {}, [], []),
        ("cannot read its own", {"may_adapt": True}, ["corrupt template"], []),
    ],
)
def test_the_contract_for_searching_and_adapting(tmp_path, flaw, trial, broken, doubted):
    with gate(tmp_path, flaw) as system:
        found = contract.check(
            system, contract.CheckInputs(rule=ScoreRule("similarity", 0.5), **trial)
        )
    for said, expected in ((found.broken, broken), (found.doubts, doubted)):
        assert len(said) == len(expected), said
        assert all(part in line for part, line in zip(expected, said, strict=True)), said
    assert not found.untried and not list(tmp_path.glob("*.ref"))


def test_a_null_list_is_a_search_that_found_nobody(tmp_path):
    with gate(tmp_path) as system:
        answer = system.identify(Request(1, ()))
    assert (answer.outcome, answer.candidates, answer.flags) == ("compared", (), ())


def test_a_command_that_cannot_be_passed_on_is_refused(tmp_path):
    launch = host.program_plug_in("system", [sys.executable, "a\0b"], {}, tmp_path)
    with host.Remote(launch) as system, pytest.raises(Unavailable, match="cannot be started"):
        system.open()


def test_a_dead_plug_in_s_id_is_not_signalled_later(tmp_path, monkeypatch):
    needs.linux("process groups")
    with gate(tmp_path) as system:
        system.open()
        os.kill(system.supervisor.pid, 9)
        until(lambda: system.supervisor.pid is None)
        signalled = []
        monkeypatch.setattr(os, "killpg", lambda *group: signalled.append(group))
    assert not signalled
