"""A SIP call between two copies of baresip, on the loopback interface, with no registrar.

The lab's end has the settings that docs/phones-and-terminals.md gives, read from that page.
"""

import contextlib
import os
import re
import subprocess

import soundfile

from tests.support import needs
from tests.support.devices.driving import until
from tests.support.devices.phone import free_port

PAGE = needs.ROOT / "docs" / "phones-and-terminals.md"


def _documented(name):
    return re.search(rf"```text\n# {name}\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]


@contextlib.contextmanager
def _baresip(folder, port, config, *options, sink=""):
    folder.mkdir()
    local = f"net_interface 127.0.0.1\nsip_listen 127.0.0.1:{port}\n"
    (folder / "config").write_text(re.sub("sip_listen .*\n", "", config) + local)
    (folder / "accounts").write_text(_documented("accounts").replace("192.0.2.10", "127.0.0.1"))
    log = folder / "log"
    with log.open("wb") as printed:
        process = subprocess.Popen(
            [needs.tool("baresip"), "-4", "-f", folder, *options],
            env=os.environ | {"PULSE_SINK": sink},
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=printed,
        )
    try:
        until(lambda: b"baresip is ready" in log.read_bytes() or process.poll() is not None)
        yield log
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def answering(folder, sink):
    """The lab's softphone, which plays into the sink. Gives a function that rings it."""
    config, port = _documented("config"), free_port()
    with contextlib.ExitStack() as running:
        running.enter_context(_baresip(folder / "lab", port, config, sink=sink))

        def ring(speech, rate):
            soundfile.write(folder / "speech.wav", speech, rate, "PCM_16")
            own = re.sub("audio_source .*", f"audio_source aufile,{folder / 'speech.wav'}", config)
            own = re.sub("(audio_player|audio_alert) .*", r"\1 aubridge,unused", own)
            dial = ("-e", f"/dial sip:lab@127.0.0.1:{port}")
            caller = _baresip(folder / "caller", free_port(), f"{own}module aufile.so\n", *dial)
            return running.enter_context(caller)

        yield ring
