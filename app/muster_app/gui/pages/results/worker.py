"""The process that answers the page, from one snapshot of the study. It ends with its input."""

import ctypes
import os
import sys
from pathlib import Path

import msgspec

from muster_app.gui.pages.results.messages import ResultsReply, ResultsRequest
from muster_app.operations.results import compute
from muster_station.errors import MusterError

_BELOW_NORMAL_PRIORITY_CLASS = 0x4000


def serve(folder: Path, *, pool: bool) -> None:
    try:
        results = compute(folder, pool=pool, copied=_give_way, covered=True)
    except MusterError as error:
        for _ in sys.stdin.buffer:
            _send(ResultsReply(error=str(error)))
        return
    # This loads the analysis, which must wait until the priority has dropped.
    from muster_app.gui.pages.results.sheets import Sheets  # noqa: PLC0415

    sheets = Sheets(results)
    for line in sys.stdin.buffer:
        try:
            _send(sheets.answer(msgspec.json.decode(line, type=ResultsRequest)))
        except MusterError as error:
            _send(ResultsReply(error=str(error)))


def _give_way() -> None:
    """One thread at low priority, so that a matcher being timed keeps its cores."""
    os.environ.update(POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    if sys.platform == "win32":
        own = ctypes.c_void_p(ctypes.windll.kernel32.GetCurrentProcess())
        ctypes.windll.kernel32.SetPriorityClass(own, _BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)


def _send(reply: ResultsReply) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]), pool="--pool" in sys.argv[2:])
