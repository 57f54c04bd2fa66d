"""A call from a SIP softphone reaches the microphone driver."""

import re
import tomllib

import numpy as np
from scipy import signal

from muster_drivers.capture.audio.microphone import Microphone
from muster_drivers.encoding import decode_audio
from tests.support.devices import softphone
from tests.support.devices.audio import VirtualMicrophone
from tests.support.studies import query, simulated

LINE_HZ = 8000
PLANNED = tomllib.loads(re.findall(r"```toml\n(.*?)```", softphone.PAGE.read_text(), re.DOTALL)[-1])
SOURCE = PLANNED["systems"]["voice"]["source"]


def test_a_call_is_recorded_as_the_line_carried_it(bench, tmp_path):
    band = signal.butter(6, (300, 3400), "bandpass", fs=LINE_HZ, output="sos")
    said = signal.sosfilt(band, np.random.default_rng(0).normal(0, 4000, LINE_HZ)).astype(np.int16)
    call = np.pad(said, (LINE_HZ, 5 * LINE_HZ))
    with VirtualMicrophone(), softphone.answering(tmp_path, "mic") as ring:
        microphone = bench.open(Microphone, **SOURCE["settings"], silence_s=0.6)
        pending = bench.start(microphone)
        log = ring(call, LINE_HZ)
        taken = pending.result()
        assert "PCMA" in log.read_text()
    heard, rate = decode_audio(taken.sample)
    # In pieces, since a busy computer may lose a packet, as a real line would.
    pieces, heard = said.reshape(10, -1).astype(float), heard.astype(float)
    starts = [signal.correlate(heard, piece, "valid").argmax() for piece in pieces]
    alike = [
        np.corrcoef(heard[s : s + len(p)], p)[0, 1] for s, p in zip(starts, pieces, strict=True)
    ]
    assert (rate, taken.clock_start) == (LINE_HZ, "speech_start")
    assert np.median(alike) > 0.9


def test_line_and_handset_are_recorded_with_every_transaction(tmp_path):
    conditions = PLANNED["procedure"]["conditions"]
    changes = {"systems.voice.source": SOURCE, "procedure.conditions": conditions}
    changes |= {"visits": [{"genuine": 1}], "systems.voice.voice.levels": ["phrase"]}
    folder = simulated(tmp_path / "study", 2, template="voice", changes=changes)
    noted = query(folder, "SELECT condition, level FROM transaction_conditions")
    assert sorted(name for name, _ in noted) == ["handset"] * 4 + ["line"] * 4
    assert all(level in conditions[name] for name, level in noted)
