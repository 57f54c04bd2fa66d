"""Turns a plan's systems and sensors into running drivers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from muster_drivers.capture import repeats
from muster_drivers.catalogue import Role
from muster_drivers.monitors.settings import handset_settings
from muster_drivers.process import host, trust
from muster_drivers.process.supervisor import Launch
from muster_drivers.systems.rigs import PairedRig, WholeRig
from muster_station.clock import Clock
from muster_station.plan.systems import DriverPlan, SystemPlan
from muster_station.ports import Feedback, Sample
from muster_station.user_files.corpus import Location


class Equipment:
    """Starts each driver when it is first needed, and keeps it until `shut_down`.

    `emit` gets the devices' feedback, on their own threads. `adapt` may swap a system's drivers.
    """

    def __init__(
        self,
        folder: Path,
        clock: Clock | None = None,
        emit: Callable[[Feedback], None] = lambda feedback: None,
        adapt: Callable[[str, SystemPlan], SystemPlan] = lambda name, system: system,
    ) -> None:
        self._folder = folder.absolute()
        self._clock = clock or Clock()
        self._emit = emit
        self._adapt = adapt
        self._rigs: dict[str, tuple[SystemPlan, PairedRig | WholeRig]] = {}
        self._others: dict[tuple[Role, str], tuple[DriverPlan, host.Remote]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.shut_down()

    def shut_down(self) -> None:
        for _, running in (*self._rigs.values(), *self._others.values()):
            running.shut_down()
        self._rigs.clear()
        self._others.clear()

    def rig(self, name: str, system: SystemPlan) -> PairedRig | WholeRig | None:
        if name in self._rigs and self._rigs[name][0] != system:  # The plan was amended.
            self._rigs.pop(name)[1].shut_down()
        if name not in self._rigs:
            adapted = self._adapt(name, system)
            if adapted.keyed:
                return None
            self._rigs[name] = system, self._build(adapted)
        return self._rigs[name][1]

    def monitors(self, name: str, system: SystemPlan) -> dict[str, host.Remote]:
        if (driver := system.monitor) is None or not self._adapt(name, system).keyed:
            return {}
        monitors = {}
        for index, handset in enumerate(system.handsets or ("",)):
            settings = handset_settings(driver.driver, driver.settings, system.modality, index)
            own = driver.model_copy(update={"settings": settings})
            monitors[handset] = self._other("monitor", f"{name}/{handset}", own)
        return monitors

    def sensor(self, name: str, driver: DriverPlan) -> host.Remote:
        return self._other("sensor", name, driver)

    def are_near_identical(self, one: Sample, other: Sample) -> bool:
        return repeats.are_near_identical(one, other)

    def hear_digits(self, sample: Sample, count: int) -> str:
        return self.transcriber().hear_digits(sample, count)

    def transcriber(self) -> host.Remote:
        return self._other("transcriber", "", DriverPlan(driver="pocketsphinx"))

    def play(self, speaker: DriverPlan, sample: Sample) -> None:
        self.player(speaker).play(sample)

    def player(self, speaker: DriverPlan) -> host.Remote:
        return self._other("player", "", speaker)

    def _build(self, system: SystemPlan) -> PairedRig | WholeRig:
        def start(emit: Callable[[Feedback], None]) -> dict[str, host.Remote]:
            return {
                role: host.Remote(
                    launch(role, driver, self._folder),
                    clock=self._clock,
                    emit=emit,
                    answer_s=system.answer_s,
                )
                for role, driver in system.drivers.items()
            }

        if system.source is None:
            return WholeRig(system, start, self._emit)
        people = None
        if system.source.is_named("corpus"):
            people = list(
                Location.of_source(system.source.settings, self._folder).listed().subjects
            )
        return PairedRig(system, start, self._emit, people)

    def _other(self, role: Role, name: str, driver: DriverPlan) -> host.Remote:
        key = role, name
        if key in self._others and self._others[key][0] != driver:
            self._others.pop(key)[1].shut_down()
        if key not in self._others:
            started = launch(role, driver, self._folder)
            self._others[key] = driver, host.Remote(started, clock=self._clock)
        return self._others[key][1]


def launch(role: Role, driver: DriverPlan, folder: Path) -> Launch:
    """How to start a plan's driver. A plug-in that this user has not approved is refused."""
    if not driver.is_plug_in:
        return launch_approved(role, driver, folder)
    require = partial(trust.require, driver, folder)
    require()
    return replace(launch_approved(role, driver, folder), approved_digests=require)


def launch_approved(role: Role, driver: DriverPlan, folder: Path) -> Launch:
    """For a cluster's worker, where the user who gave the approval has no settings."""
    if not driver.is_plug_in:
        return host.built_in(role, driver.driver, driver.settings, folder)
    if driver.python:
        return host.python_plug_in(role, driver.python, driver.settings, folder)
    return host.program_plug_in(role, driver.command, driver.settings, folder)
