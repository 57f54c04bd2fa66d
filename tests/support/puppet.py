"""A system plug-in that does what a script file says, and logs all that it is sent."""

import dataclasses
import hashlib
import json
import os
import time
from pathlib import Path

from muster_station.errors import BadSetting, EquipmentFault
from muster_station.ports import Answer, Candidate, Feedback, Identity, Sample

TIMES = {"waited_s": 1.0, "duration_s": 0.5, "clock_start": "system"}


class Puppet:
    def __init__(self, context, *, name: str = "a"):
        self.context, self.name = context, name

    def open(self):
        self.log("open")
        if Path(f"{self.name}.unplugged").exists():
            raise EquipmentFault("The puppet is unplugged. Plug it in.")
        firmware = Path(f"{self.name}.firmware")
        return Identity("Test", "Puppet", "1", firmware.read_text() if firmware.exists() else "1.0")

    def close(self):
        pass

    def forget(self, handle):
        self.log("forget", handle=handle)

    def enrol(self, request):
        done = request.collected + 1 >= request.needed
        usual = Answer(
            "enrolled" if done else "acquired", reference=os.urandom(8) if done else None
        )
        return self.act("enrol", request, usual)

    def verify(self, request):
        return self.act("verify", request, Answer("compared", score=80))

    def identify(self, request):
        first = (Candidate(request.references[0].handle, 80),)
        return self.act("identify", request, Answer("compared", candidates=first))

    def act(self, call, request, usual):
        self.log(call, **dataclasses.asdict(request))
        script = Path(f"{self.name}.script")
        action, *rest = (script.read_text().split() if script.exists() else []) or ["usual"]
        script.write_text(" ".join(rest))
        if action == "wait":
            self.context.cancelled.wait(60)
            return Answer("not_acquired", "detection", waited_s=2.0, duration_s=0.0)
        if action == "nobody":
            return Answer("not_acquired", "detection", waited_s=request.timeout_s, duration_s=0.0)
        if action == "unplug":
            raise EquipmentFault("The puppet's cable was pulled. Plug it in.")
        if action == "crash":
            print("about to crash")
            os.abort()
        if action == "hang":
            time.sleep(600)
        if action == "misconfigured":
            raise BadSetting("The puppet's settings do not fit.")
        self.context.emit(Feedback("presented"))
        if action == "stall":
            time.sleep(600)
        answer = {
            "usual": usual,
            "match": usual,
            "non_match": Answer("compared", score=10),
            "poor": Answer("not_acquired", "quality"),
            "talks_on": Answer("not_acquired", "timeout", flags=("unfinished",)),
            "refuse": Answer("refused"),
            "adapt": Answer("compared", score=80, reference=b"adapted " + os.urandom(4)),
            "learn": Answer("compared", score=80, adapted=True),
            "yes": Answer("compared", accepted=True),
            "no": Answer("compared", accepted=False),
            "slow": usual,
        }[action]
        sample = Sample(b"sample " + os.urandom(16), "application/octet-stream")
        times = TIMES | ({"duration_s": 99.0} if action == "slow" else {})
        return dataclasses.replace(answer, sample=sample, **times)

    def log(self, call, **arguments):
        with Path(f"{self.name}.log").open("a") as log:
            print(json.dumps({"call": call, **arguments}, default=bytes.hex), file=log)


class Speaker:
    def __init__(self, context):
        pass

    def open(self):
        return Identity("Test", "Speaker")

    def play(self, sample):
        if Path("gap").exists():
            Path("gap").unlink()
            raise EquipmentFault("The loudspeaker left a gap in the recording.")
        with Path("speaker.log").open("a") as log:
            print(hashlib.sha256(sample.data).hexdigest(), file=log)
