"""Each page and each slow job of the station's window, on a study and on one ten times its size.

python -m tests.benchmarks.bench_pages USUAL LARGE

Both are studies of the `simulated` template, and are copied. Each is opened in a new process, so
that a page's first showing includes its imports.
"""

import gc
import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QAbstractButton

from muster_app.gui.shell import pages
from tests.benchmarks.windows import offscreen, watch
from tests.support import gui
from tests.support.station import Bot, at_the_station


def jobs(operator, study):
    """Each job's name, and what starts it. Each is done once nothing is busy."""
    yield "Open the study", partial(operator.window.open_study, study)
    station = operator.station
    for page in (*pages.PAGES[1:], pages.PAGES[0]):
        yield f"{page.title} page", partial(station.sidebar.picked.emit, page.title)
    yield "Results page, again", partial(station.sidebar.picked.emit, "Results")
    results = station.page("Results")
    for tab in (*range(2, results.tabs.count()), 1):
        yield f"{results.tabs.tabText(tab)} tab", partial(results.tabs.setCurrentIndex, tab)
    yield "Trace a rate", partial(results.sheet.rate_chosen.emit, results.sheet.parts[0].keys[3][0])
    yield "Close the trace", results.trace.reject
    for opener, action in (("Report…", "Write report"), ("Export…", "Export")):
        yield f"{opener} dialog", gui.find_button(results, opener).click
        dialog = gui.dialog(Bot())
        for box in dialog.findChildren(QAbstractButton):
            box.setChecked(box.isChecked() and not box.text().startswith("Open it"))
        yield action, gui.find_button(dialog, action).click
    station.show_page("Data")
    data = station.page("Data")
    yield "Check the study", data.check_button.click
    yield "Back up", partial(data.back_up_to, study.parent / "backup")


def is_idle(operator):
    station = operator.station
    if station is None or station.workspace.tasks.busy or station.workspace.hold:
        return False
    return not getattr(station.page(station.current), "busy", False)


def measure(original):
    with offscreen() as scratch:
        study = shutil.copytree(original, scratch / "study")
        with at_the_station(Bot()) as operator:
            gc.freeze()  # As the station does once its window is up.
            idle = partial(is_idle, operator)
            print(json.dumps({job: watch(start, idle) for job, start in jobs(operator, study)}))


def main(*studies):
    command = [sys.executable, "-m", __spec__.name]
    usual, large = (json.loads(subprocess.check_output([*command, study])) for study in studies)
    print("| Job | Usual | Longest stall | Ten times the size | Longest stall there | Growth |")
    for job, (took_s, stall_s) in usual.items():
        large_s, large_stall_s = large[job]
        print(
            f"| {job} | {took_s:.2f} s | {stall_s * 1e3:.0f} ms | {large_s:.2f} s "
            f"| {large_stall_s * 1e3:.0f} ms | {large_s / took_s:.1f} |"
        )


if __name__ == "__main__":
    (main if sys.argv[2:] else measure)(*map(Path, sys.argv[1:]))
