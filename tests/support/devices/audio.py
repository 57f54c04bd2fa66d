"""A private PulseAudio server, for this process and for children started while it is open.

Whatever is played, by `say` or by the speaker driver, reaches the microphone bit for bit.

    with VirtualMicrophone() as room:
        Microphone(context, **room.settings)
        room.say(utterance())
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile

from tests.support import needs
from tests.support.devices.driving import until

RATE = 48000


def utterance(seconds=0.6, seed=0, peak=8000):
    """Noise in which no stretch repeats, so that a lost or doubled block shows."""
    audio = np.random.default_rng(seed).integers(-peak, peak, int(seconds * RATE))
    return audio.clip(-32768, 32767).astype(np.int16)


def contains(recording, audio):
    return audio.tobytes() in recording.tobytes()


def heard(room, tmp_path, play):
    """What an independent recorder hears while `play` runs."""
    path = tmp_path / "heard.raw"
    command = [needs.tool("parec"), "-d", "mic.monitor", "--channels=1", f"--rate={RATE}"]
    with path.open("wb") as out, subprocess.Popen([*command, "--latency-msec=20"], stdout=out) as p:
        try:
            until(lambda: path.stat().st_size)
            play()
            size = path.stat().st_size
            until(lambda: path.stat().st_size > size + RATE // 2)
        finally:
            p.terminate()
    return np.fromfile(path, np.int16)


class VirtualMicrophone:
    def __init__(self):
        self._program = needs.tool("pulseaudio")
        # Not under pytest's folder: a socket's path may have only about 100 characters.
        self._root = Path(tempfile.mkdtemp(prefix="pulse"))
        self._socket = self._root / "pulse.sock"
        self._players, self._server = [], None
        self.settings = {"device": "pulse"}
        self._environment = mock.patch.dict(
            os.environ,
            PULSE_SERVER=f"unix:{self._socket}",
            PULSE_COOKIE=str(self._root / "cookie"),
        )
        self._environment.start()
        self.plug()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def say(self, audio, rate=RATE):
        """Start playing 16-bit audio into the microphone. Returns the player's process."""
        path = self._root / f"{len(self._players)}.wav"
        soundfile.write(path, audio, rate, "PCM_16")
        self._players.append(subprocess.Popen([needs.tool("paplay"), "-d", "mic", path]))
        return self._players[-1]

    def pull(self):
        """Kill the server, which is what a stream sees of a pulled cable."""
        for process in filter(None, (self._server, *self._players)):
            process.kill()
            process.wait()
        self._server = None
        self._socket.unlink(missing_ok=True)

    def plug(self):
        if self._server:
            return
        sink = f"module-null-sink rate={RATE} channels=1 format=s16le norewinds=1 sink_name="
        self._server = subprocess.Popen(
            [
                *(self._program, "-n", "--daemonize=no", "--exit-idle-time=-1"),
                *("--use-pid-file=no", "--disable-shm=yes", "-L", sink + "mic"),
                *("-L", f"module-native-protocol-unix socket={self._socket} auth-anonymous=1"),
            ],
            env={**os.environ, "HOME": str(self._root), "XDG_RUNTIME_DIR": str(self._root)},
            stderr=subprocess.DEVNULL,
        )
        until(lambda: self._socket.exists() and self._control("info") == 0)

    def swap(self):
        """Unplug the microphone from a server that has another, and moves its streams there."""
        assert self._control("load-module", "module-null-sink", "sink_name=other") == 0
        assert self._control("unload-module", "0") == 0

    def close(self):
        self.pull()
        self._environment.stop()
        shutil.rmtree(self._root)

    def _control(self, *command):
        return subprocess.run([needs.tool("pactl"), *command], capture_output=True).returncode
