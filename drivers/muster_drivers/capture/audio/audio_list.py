"""Finds microphones and loudspeakers by name, through PortAudio."""

import contextlib
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Literal

from muster_drivers.hardware.selection import fault, named
from muster_station.errors import Unavailable
from muster_station.ports import Identity

Direction = Literal["input", "output"]

_SERVER_ALIASES = ("default", "pulse", "pipewire")
_MAPPER_ENDINGS = (" - Input", " - Output")
"""PortAudio adds these to the name of Windows' Sound Mapper, which differs by language."""
_ALSA = Path("/proc/asound")


@dataclass(frozen=True, slots=True)
class AudioDevice:
    name: str
    index: int
    identity: Identity
    hides_gaps: bool
    """It is reached through Windows' MME, for which PortAudio reports no lost frames."""


def portaudio() -> ModuleType:
    try:
        import sounddevice  # noqa: PLC0415
    except OSError as error:
        raise Unavailable(
            "Microphones and loudspeakers need PortAudio. "
            "On Debian or Ubuntu, run `sudo apt install libportaudio2`."
        ) from error
    except Exception as error:  # Importing starts PortAudio. Its error's class is not imported yet.
        raise fault(
            "sound system", f"did not start ({error})", "Check the sound settings."
        ) from error
    module: ModuleType = sounddevice
    return module


def attached(direction: Direction) -> list[AudioDevice]:
    """What is plugged in now. It ends every PortAudio stream of this process."""
    sounddevice = portaudio()
    with faults("sound system"):
        # PortAudio lists the devices once, when it starts, and has no other way to look again.
        with contextlib.suppress(sounddevice.PortAudioError):  # The last start may have failed.
            sounddevice._terminate()
        sounddevice._initialize()
        found = [
            # An ALSA card's number moves when it is plugged in again.
            (re.sub(r"\s*\(hw:\d+,\d+\)$", "", device["name"]), device["index"])
            for device in sounddevice.query_devices()
            # Windows lists each device once for every audio interface.
            if device[f"max_{direction}_channels"]
            and device["hostapi"] == sounddevice.default.hostapi
        ]
        is_mme = (
            bool(found) and sounddevice.query_hostapis(sounddevice.default.hostapi)["name"] == "MME"
        )
    return [AudioDevice(name, index, identify(name, direction), is_mme) for name, index in found]


def matching(device: str, direction: Direction) -> list[AudioDevice]:
    """The devices of this name, or with no name the system's default."""
    devices = attached(direction)
    if device:
        return named(devices, device, lambda found: found.name)
    return [found for found in devices if found.index == portaudio().default.device[direction]]


def is_busy(device: str, direction: Direction) -> bool:
    """Whether a program holds the ALSA device of this name. PortAudio then does not list it."""
    with contextlib.suppress(OSError):
        listing = (_ALSA / "cards").read_text(errors="replace")
        for number, card in re.findall(r"^ *(\d+) \[.*?\]: .*? - (.*)$", listing, re.MULTILINE):
            for pcm in _ALSA.glob(f"card{number}/pcm*{'c' if direction == 'input' else 'p'}"):
                info = (pcm / "info").read_text(errors="replace")
                name = "".join(re.findall(r"^name: (.*)$", info, re.MULTILINE))
                is_held = re.search(r"^subdevices_avail: 0$", info, re.MULTILINE)
                if is_held and named([f"{card}: {name}"], device, str):
                    return True
    return False


def identify(name: str, direction: Direction) -> Identity:
    """An alias is known by the device behind it, which the system may swap."""
    if sys.platform == "win32" and name.endswith(_MAPPER_ENDINGS):
        return Identity(model=portaudio().query_devices(kind=direction)["name"])
    if name not in _SERVER_ALIASES:
        return Identity(model=name)
    question = "get-default-source" if direction == "input" else "get-default-sink"
    try:
        answer = subprocess.run(["pactl", question], capture_output=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return Identity(model=name)
    return Identity(model=answer.stdout.decode(errors="replace").strip())


@contextlib.contextmanager
def faults(what: str) -> Iterator[None]:
    try:
        yield
    except portaudio().PortAudioError as error:
        raise fault(what, f"failed ({error.args[0]})") from error
