"""Small matchers for offline tests. A sample is one row of pixels, and a score their distance.

A first pixel from 250 up makes them misbehave. Run as a program, it speaks the protocol itself.
"""

import base64
import io
import json
import math
import os
import struct
import sys
import time
from pathlib import Path

from PIL import Image

BLANK, CRASHES_EXTRACTION, SPITEFUL, CRASHES, HANGS, NO_REFERENCE = range(250, 256)
"""A spiteful probe crashes or hangs against a reference that is marked so."""


def distance(probe, reference):
    parts = [reference[at : at + len(probe)] for at in range(0, len(reference), len(probe))]
    return min(math.dist(probe[1:], part[1:]) for part in parts)


class Plain:
    def __init__(
        self, context, *, log: str = "", pause_s: float = 0, use: int = 99, broken: str = ""
    ):
        self.log, self.pause_s, self.use, self.broken = log, pause_s, use, broken

    def open(self):
        return {"make": "Test", "model": "Distance", "firmware": f"v{self.use}"}

    def extract(self, sample):
        image = Image.open(io.BytesIO(sample.data))
        pixels = image.tobytes()
        self._note("extract", pixels, json.dumps(image.info).encode())
        if pixels[0] == CRASHES_EXTRACTION or self.broken == "extract":
            os.abort()
        if pixels[0] == BLANK:
            return {"data": None, "stage": "detection"}
        return {"data": pixels[: self.use], "quality": pixels[0]}

    def make_reference(self, features):
        if features[0][0] == NO_REFERENCE:
            raise ValueError("no reference from this")
        return b"".join(features)

    def compare(self, probe, references):
        time.sleep(self.pause_s)
        for reference in references:
            self._note("compare", probe, reference)
            if self.broken == "compare" or (probe[0], reference[0]) == (SPITEFUL, CRASHES):
                os.abort()
            if (probe[0], reference[0]) == (SPITEFUL, HANGS):
                time.sleep(600)
        return [distance(probe, reference) for reference in references]

    def _note(self, call, *values):
        if self.log:
            with Path(self.log).open("a") as file:
                print(call, os.getpid(), *(value.hex() for value in values), file=file)


class Quick(Plain):
    def extract_probe(self, sample):
        return self.extract(sample) | {"quality": None}


class Told(Quick):
    """It adds 100 to each pixel of a woman's features."""

    def extract_with_metadata(self, sample, metadata):
        data = self.extract(sample)["data"]
        self._note("told", data, json.dumps(metadata).encode())
        shift = 100 * (metadata.get("gender") == "female")
        return {"data": bytes([data[0], *((value + shift) % 256 for value in data[1:])])}


class Binning(Plain):
    def __init__(self, context, *, first: int = 0):
        super().__init__(context)
        self.first = first

    def extract(self, sample):
        found = super().extract(sample)
        return found | {"bins": [self.first + found["data"][1] // 64]}


class Batch(Plain):
    def set_gallery(self, references):
        self._note("set_gallery")
        self.gallery = references

    def compare_gallery(self, probes):
        self._note("compare_gallery", *probes)
        scores = [score for probe in probes for score in self.compare(probe, self.gallery)]
        return struct.pack(f"<{len(scores)}d", *scores)


class Cohort(Batch):
    """Its scores in a search depend on the whole gallery."""

    def compare_gallery(self, probes):
        rows = [self.compare(probe, self.gallery) for probe in probes]
        scores = [score / max(row) for row in rows for score in row]
        return struct.pack(f"<{len(scores)}d", *scores)


def _serve():
    """It knows only the calls that every matcher has, and dies of any other."""
    text, data = (lambda raw: base64.b64encode(raw).decode()), base64.b64decode
    calls = {
        "start": lambda **_: {"protocol": 1},
        "open": lambda: {"make": "Test", "model": "Program"},
        "extract": lambda sample: {
            "data": text(Image.open(io.BytesIO(data(sample["data"]))).tobytes())
        },
        "make_reference": lambda features: text(b"".join(map(data, features))),
        "compare": lambda probe, references: [distance(data(probe), data(r)) for r in references],
    }
    for order in map(json.loads, sys.stdin):
        result = calls[order["call"]](**order.get("args", {}))
        print(json.dumps({"id": order["id"], "result": result}), flush=True)


if __name__ == "__main__":
    _serve()
