"""Tests each of a plan's plug-ins against the drivers' contract."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from muster_app.operations.checks.preflight import Check
from muster_drivers import contract
from muster_drivers.capture.sample_files import load_sample
from muster_drivers.catalogue import Role
from muster_drivers.equipment import Equipment
from muster_drivers.process import host
from muster_station.clock import VirtualClock
from muster_station.errors import MusterError
from muster_station.plan.modalities import modality_named
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan
from muster_station.ports import CaptureRequest, Sample, StandIn
from muster_station.runner.room import device_name
from muster_station.user_files.corpus import list_corpus

_PEOPLE = 3
_LOG_LINES = 12


@dataclass(frozen=True)
class PlugInCheck:
    """With a `prompt`, somebody is there to present, and gets the plan's time to do so.

    It tests the station's own processes, since a second one could not have the same device.
    """

    equipment: Equipment
    corpora: Mapping[str, Path]
    prompt: Callable[[str], None] | None = None
    subject_from: str = ""

    def run(self, plan: Plan) -> Iterator[tuple[str, Check]]:
        """Each finding, with the name that its device has in the pre-flight check."""
        for name, system in plan.systems.items():
            for role, driver in system.drivers.items():
                if driver.is_plug_in:
                    part = partial(self._part, name, role, system)
                    yield (
                        name,
                        self._check(name, role, part, self._trial(name, role, system)),
                    )
            if system.monitor and system.monitor.is_plug_in:
                monitor = partial(self._monitor, name, system)
                yield name, self._check(name, "monitor", monitor, contract.CheckInputs())
        for name, driver in plan.environment.sensors.items():
            if driver.is_plug_in:
                sensor = partial(self.equipment.sensor, name, driver)
                yield device_name(name), self._check(name, "sensor", sensor, contract.CheckInputs())

    def _part(self, name: str, role: Role, system: SystemPlan) -> host.Remote:
        rig = self.equipment.rig(name, system)
        assert rig is not None, "a keyed system has no plug-in"
        return rig.drivers[role]

    def _monitor(self, name: str, system: SystemPlan) -> host.Remote:
        return next(iter(self.equipment.monitors(name, system).values()))

    def _trial(self, name: str, role: Role, system: SystemPlan) -> contract.CheckInputs:
        trial = contract.CheckInputs(
            self._samples(system) if role == "matcher" else [],
            rule=system.rule,
            recognition="verify" if system.mode == "verification" else "identify",
            needed=system.enrolment.samples * len(system.levels),
            may_adapt=system.adapts != "no",
            needs_dpi=modality_named(system.modality).has_scale,
        )
        if (prompt := self.prompt) is None:
            return trial
        timeout_s = system.recognition.presentation_s.most
        text = f"Present to {name} now, within {timeout_s:g} s."
        return replace(trial, timeout_s=timeout_s, prompt=lambda: prompt(text))

    def _check(
        self, name: str, role: Role, find: Callable[[], host.Remote], trial: contract.CheckInputs
    ) -> Check:
        name = f"{name} {role} plug-in"
        try:
            remote = find()
        except MusterError as error:
            return Check(name, "failed", str(error))
        with remote.turn, remote:
            remote.shut_down()  # Its files may have changed since it was started.
            found = contract.check(remote, trial)
            log = "\n".join(remote.supervisor.log.splitlines()[-_LOG_LINES:])
        if found.broken:
            printed = [f"Its log ends:\n{textwrap.indent(log, '  ')}"] if log else []
            return Check(name, "failed", "\n".join([*found.broken, *printed]))
        warnings = found.doubts
        if found.untried:
            mend = "Run 'muster check' with --corpus MODALITY=FOLDER."
            if role != "matcher":
                mend = "Run 'muster check' in a terminal, and present when asked."
            warnings = [*warnings, f"{found.untried} {mend}"]
        if warnings:
            return Check(name, "warning", "\n".join(warnings))
        return Check(name, "ok", "It keeps the contract.")

    def _samples(self, system: SystemPlan) -> list[Sample]:
        if corpus := self.corpora.get(system.modality):
            people = list(list_corpus(corpus, None, self.subject_from).subjects.values())[:_PEOPLE]
            return [load_sample(files[0]) for files in people]
        if modality_named(system.modality).media == "audio":
            return []
        with host.start("source", "synthetic", {"poor_share": 0}, clock=VirtualClock()) as prints:
            requests = (CaptureRequest(30, StandIn(str(n), n)) for n in range(_PEOPLE))
            return [taken.sample for taken in map(prints.capture, requests) if taken.sample]
