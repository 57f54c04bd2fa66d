"""A device's self-test: repeated use, timing and unplugging, written up for a bug report."""

import re
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from muster_drivers import catalogue
from muster_drivers.capture import repeats
from muster_drivers.hardware.discovery import Found
from muster_drivers.process import host
from muster_station.errors import EquipmentFault, MusterError, Unavailable
from muster_station.ports import UNITS, CaptureRequest, Identity, Sample
from muster_station.store.folder import outputs
from muster_station.store.records.station import host_details

TITLE = "Muster device self-test"
KIND = outputs.Kind("a self-test's file", outputs.marked(TITLE.encode()))
_LIBRARIES = (
    *("muster-station", "opencv-python-headless", "sounddevice", "pyusb", "libusb-package"),
    *("pyserial", "adbutils", "libosdp"),
)
_POLL_S = 0.2
_LOG_LINES = 40
_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")


@dataclass(frozen=True)
class SelfTest:
    uses: int = 10
    wait_s: float = 30
    """For each presentation, and for the device to be unplugged or to come back."""
    unplug: bool = True
    tell: Callable[[str], None] = lambda instruction: None
    stop: threading.Event = field(default_factory=threading.Event)

    def run(self, devices: Sequence[Found], out: Path) -> list[str]:
        """Test each device and write the file. Gives the faults that were found."""
        outputs.check(out, KIND)
        facts = [*host_details().items(), *((name, metadata.version(name)) for name in _LIBRARIES)]
        lines = [TITLE, ", ".join(f"{name} {value}" for name, value in facts)]
        faults: list[str] = []
        for device in devices:
            trial = _DeviceTrial(self, device)
            lines += ["", *trial.lines()]
            faults += (f"{device.label}: {fault}" for fault in trial.faults)
        text = _PASSWORD.sub("", "\n".join([*lines, ""])).replace(str(Path.home()), "~")
        outputs.write(out, KIND, text.encode())
        return faults


def named(driver: str, settings: Mapping[str, object]) -> Found:
    """The device that a driver's name and settings describe."""
    for role in _USES:
        if catalogue.find(role, driver):
            return Found(role, driver, driver, dict(settings))
    known = sorted({name for role in _USES for name in catalogue.names(role)})
    raise MusterError(f"There is no driver '{driver}' to test. There are: {', '.join(known)}.")


def testable(found: Sequence[Found]) -> list[Found]:
    """Those that need no setting from the user."""
    return [device for device in found if device.role in _USES and not device.needs]


class _DeviceTrial:
    def __init__(self, test: SelfTest, device: Found) -> None:
        self.test, self.device = test, device
        self.faults: list[str] = []
        self.times_s: dict[str, list[float]] = {}
        self.last: Sample | None = None
        self.remote = host.start(device.role, device.driver, device.settings)

    def lines(self) -> Iterator[str]:
        settings = " ".join(f"{key}={value}" for key, value in self.device.settings.items())
        yield f"Driver: {self.device.driver} {settings}".rstrip()
        with self.remote:
            try:
                yield from self._steps()
            except MusterError as error:
                self.faults.append(str(error))
            log = self.remote.supervisor.log.splitlines()[-_LOG_LINES:]
        for name, times_s in self.times_s.items():
            least, middle, most = min(times_s), statistics.median(times_s), max(times_s)
            yield f"{name}: median {middle:.3f} s, from {least:.3f} to {most:.3f} s"
        yield from (f"FAULT: {fault}" for fault in self.faults)
        yield from (f"Log: {line}" for line in log)

    def _steps(self) -> Iterator[str]:
        test, began_s = self.test, time.perf_counter()
        identity = self.remote.open()
        yield f"Opened in {time.perf_counter() - began_s:.2f} s: {_described(identity)}"
        ask, use = _USES[self.device.role]
        outcomes = Counter[str]()
        for number in range(1, test.uses + 1):
            if test.stop.is_set():
                break
            test.tell(f"{self.device.label}, {number} of {test.uses}: {ask}")
            outcome, worked = use(self, test.wait_s)
            outcomes[outcome] += 1
            if not worked:
                self.faults.append(f"Use {number} gave {outcome}.")
        yield from (f"{count} of {outcomes.total()}: {text}" for text, count in outcomes.items())
        if test.unplug and not test.stop.is_set():
            yield from self._unplugging(identity)
        else:
            yield "Unplugging was not tested."

    def _unplugging(self, identity: Identity) -> Iterator[str]:
        timed = {name: list(times_s) for name, times_s in self.times_s.items()}
        self.test.tell(f"{self.device.label}: unplug it now.")
        fault = self._until(is_working=False)
        if fault is None:
            yield f"No unplugging was noticed in {self.test.wait_s:g} s. Was it unplugged?"
        else:
            yield f"Unplugged: {fault}"
            self.test.tell(f"{self.device.label}: plug it in again.")
            if self._until(is_working=True) is None:
                self.faults.append("It did not work again after it was unplugged.")
            elif (again := self.remote.open()) != identity:
                self.faults.append(f"It came back as another device: {_described(again)}.")
            else:
                yield "Plugged in again: it is the same device, and answers."
        self.times_s = timed

    def _until(self, *, is_working: bool) -> str | None:
        """Use the device until it works, or until it fails. None if the time runs out."""
        until_s = time.monotonic() + self.test.wait_s
        while time.monotonic() < until_s and not self.test.stop.wait(_POLL_S):
            try:
                outcome, _ = _USES[self.device.role][1](self, 1.0)
            except (EquipmentFault, Unavailable) as fault:
                if not is_working:
                    return str(fault)
            else:
                if is_working:
                    return outcome
        return None

    def note_time(self, name: str, seconds: float) -> None:
        self.times_s.setdefault(name, []).append(seconds)


def _described(identity: Identity) -> str:
    """Without the serial number, which a bug report does not need."""
    firmware = f"version {identity.firmware}" if identity.firmware else ""
    return " ".join(filter(None, (identity.make, identity.model, firmware)))


def _capture(trial: _DeviceTrial, wait_s: float) -> tuple[str, bool]:
    supervisor = trial.remote.supervisor
    if trial.device.driver.casefold() == "camera":  # Nobody is there to press the key.
        trial.test.stop.wait(0.5)
        supervisor.arm()
        supervisor.signal("trigger")
    taken = trial.remote.capture(CaptureRequest(wait_s))
    flags = "".join(f", {flag}" for flag in taken.flags)
    if taken.sample is None:
        return f"no sample (at {taken.stage}){flags}", False
    trial.note_time(f"Capture, from {taken.clock_start}", taken.duration_s)
    trial.note_time(
        "The driver's own work", supervisor.elapsed_s - taken.waited_s - taken.duration_s
    )
    last, trial.last = trial.last, taken.sample
    if last is not None and last.data == taken.sample.data:
        return "the very same sample as the one before", False
    if last is not None and repeats.are_near_identical(last, taken.sample):
        flags += ", nearly the same as the one before"
    dpi = f" at {taken.sample.dpi} dpi" if taken.sample.dpi else ""
    return f"a sample ({taken.sample.media_type}{dpi}){flags}", True


def _read(trial: _DeviceTrial, wait_s: float) -> tuple[str, bool]:
    readings = trial.remote.read()
    trial.note_time("Reading", trial.remote.supervisor.elapsed_s)
    return ", ".join(f"{r.quantity} {r.value:.3g} {UNITS[r.quantity]}" for r in readings), True


def _listen(trial: _DeviceTrial, wait_s: float) -> tuple[str, bool]:
    until_s = time.monotonic() + wait_s
    while time.monotonic() < until_s and not trial.test.stop.wait(_POLL_S):
        decisions = trial.remote.decisions()
        trial.note_time("Asking for decisions", trial.remote.supervisor.elapsed_s)
        if decisions:  # Without the user whom it names.
            return " and ".join("accepted" if d.accepted else "rejected" for d in decisions), True
    return "no decision", False


_USES: dict[catalogue.Role, tuple[str, Callable[[_DeviceTrial, float], tuple[str, bool]]]] = {
    "source": ("present a finger, look at the camera, or say a sentence.", _capture),
    "sensor": ("reading.", _read),
    "monitor": ("let it recognise someone.", _listen),
}
"""For each role, what the person is asked to do, and one use of the device."""
