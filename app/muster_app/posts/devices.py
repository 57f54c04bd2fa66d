"""A post's own devices, which it works as the host's runner asks."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from muster_app.posts import messages as m
from muster_drivers.equipment import Equipment
from muster_drivers.process.host import Remote
from muster_drivers.systems.rigs import PairedRig, WholeRig
from muster_station.clock import Clock
from muster_station.errors import EquipmentFault, MusterError
from muster_station.ports import Feedback
from muster_station.runner.equipment import FailedPresentation


class Devices:
    """Plug-ins are looked for in `folder`, and run only if approved on this computer."""

    def __init__(self, folder: Path, clock: Clock, emit: Callable[[Feedback], None]) -> None:
        self.equipment = Equipment(folder, clock, emit)
        self._rig: PairedRig | WholeRig | None = None
        self._monitors: set[Remote] = set()

    def signal(self, signal: str) -> None:
        """Arm, trigger or cancel. It returns at once."""
        if rig := self._rig:
            {"arm": rig.arm, "trigger": rig.trigger, "cancel": rig.cancel}[signal]()

    def release(self) -> None:
        """Let go of the systems' devices, so that no camera stays on without a subject."""
        rig, self._rig = self._rig, None
        for device in filter(None, (rig, *self._monitors)):
            with suppress(MusterError):
                device.close()

    def work(self, message: m.ToDevices) -> object:
        equipment = self.equipment
        match message:
            case m.OpenRig():
                self._rig = equipment.rig(message.name, message.system)
                people = self._open_rig.corpus_people
                return {"parts": self._open_rig.open(), "corpus_people": people}
            case m.Take():
                return self._take(message)
            case m.AskRig(call="close"):
                self.release()
            case m.AskRig(call="is_parted"):
                return self._open_rig.is_parted()
            case m.AskRig(call="forget"):
                self._open_rig.forget(message.handle)
            case m.AskMonitor():
                monitor = equipment.monitors(message.name, message.system)[message.handset]
                self._monitors.add(monitor)
                return getattr(monitor, message.call)()
            case m.AskSensor():
                return getattr(equipment.sensor(message.name, message.driver), message.call)()
            case m.HearDigits():
                return equipment.hear_digits(message.sample, message.count)
            case m.Play():
                equipment.play(message.speaker, message.sample)
        return None

    @property
    def _open_rig(self) -> PairedRig | WholeRig:
        if self._rig is None:
            raise EquipmentFault("The post's device is not open.")
        return self._rig

    def _take(self, take: m.Take) -> m.Taken:
        rig, failure = self._open_rig, None
        try:
            answer = rig.take(take.method, take.request, take.stand_in)
        except FailedPresentation as broken:
            answer, failure = broken.so_far, m.Failure.of(broken.failure)
        return m.Taken(answer, failure, list(map(m.Failure.of, rig.take_incidents())), rig.log)
