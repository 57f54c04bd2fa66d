"""A program that speaks the worker protocol, and misbehaves in its first verification."""

import json
import sys
import time
from pathlib import Path

MISDEED = sys.argv[1]
GOOD = {"outcome": "compared", "score": 80}
WRONG = {
    "nan": {**GOOD, "score": float("nan")},
    "no_score": {"outcome": "compared"},
    "out_of_range": {**GOOD, "score": 1e9},
    "wrong_type": {**GOOD, "score": "high"},
    "wrong_outcome": {"outcome": "enrolled"},
    "negative_time": {**GOOD, "duration_s": -1},
    "huge_time": {**GOOD, "duration_s": 1e300},
    "huge_dpi": {**GOOD, "sample": {"data": "enp6", "media_type": "image/png", "dpi": 10**30}},
}

print("a line for the log", file=sys.stderr, flush=True)
for line in sys.stdin:
    order = json.loads(line)
    call = order.get("call")
    if call is None:
        continue
    results = {
        "start": {"protocol": 1},
        "open": {"make": "Test", "model": "Rogue"},
        "enrol": {"outcome": "enrolled"},
        "verify": GOOD,
    }
    reply = json.dumps({"id": order["id"], "result": results.get(call)})
    if call == "verify" and not Path("misbehaved").exists():
        Path("misbehaved").touch()
        if MISDEED in WRONG:
            reply = json.dumps({"id": order["id"], "result": WRONG[MISDEED]})
        elif MISDEED == "rubbish":
            reply = f"Loading engine...\n{reply}"
        elif MISDEED == "oversized":
            reply = "x" * (65 * 2**20)
        elif MISDEED == "twice":
            reply += "\n" + json.dumps({"id": order["id"], "result": {**GOOD, "score": 1}})
        elif MISDEED == "late":
            time.sleep(60)
        elif MISDEED == "dies":
            sys.exit(3)
    print(reply, flush=True)
