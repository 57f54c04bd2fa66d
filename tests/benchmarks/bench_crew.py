"""Roster import and the Crew and Plan pages, at the usual crew size and at ten times that.

python -m tests.benchmarks.bench_crew
"""

import gc
from functools import partial

from PySide6.QtWidgets import QApplication

from muster_app.gui.pages.crew.page import CrewPage
from muster_app.gui.pages.plan.plan_page import PlanPage
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import theme
from muster_station.crew import roster
from tests.benchmarks.windows import offscreen, watch
from tests.support.gui import is_idle
from tests.support.studies import PASSPHRASE, open_rehearsal, plan_text


def measure(folder, size):
    rows = (f"{n:05d},Given{n} Family{n},p{n}@example.org,{18 + n % 60},f" for n in range(size))
    file = folder / f"{size}.csv"
    file.write_text("\n".join(["id,name,e-mail,age,sex", *rows]))
    workspace = Workspace(open_rehearsal(folder / str(size), plan_text(), passphrase=PASSPHRASE))
    study, page = workspace.study, CrewPage(workspace)
    page.resize(1166, 768)

    def idle():
        return not workspace.tasks.busy

    def load():
        workspace.run(lambda: roster.apply(study, roster.preview(study, file)))

    found = {"import": watch(load, idle), "import again": watch(load, idle)}
    found["open the page"] = watch(page.show, idle)
    found["search"] = watch(partial(page.search.setText, "family1"), idle)
    found["register form"] = watch(page.register, idle)
    assert len(page.listing.lines) == size
    QApplication.closeAllWindows()
    return workspace, found


def plan_stalls(workspace):
    page = PlanPage(workspace)
    page.resize(1166, 768)

    def ready():
        page.draft.flush()
        return is_idle(page)

    print(f"Plan page, opening: longest stall {watch(page.show, ready)[1] * 1000:.0f} ms")
    for part in ("Visits", "System: face-c", "Crew", "Wording", "Declarations"):
        took_s, stall_s = watch(partial(page.go_to, part), ready)
        print(f"Plan page, {part}: {took_s:.2f} s, longest stall {stall_s * 1000:.0f} ms")
    took_s, stall_s = watch(partial(page.draft.put, ("declarations", "tester"), "A lab"), ready)
    print(f"Plan page, an edit checked: {took_s:.2f} s, longest stall {stall_s * 1000:.0f} ms")


def main():
    with offscreen() as folder:
        theme.apply(QApplication.instance())
        gc.freeze()
        runs = [measure(folder, size) for size in (20, 300, 3000)]  # The first warms up.
        (_, small), (workspace, large) = runs[1:]
        for step, (took_s, stall_s) in large.items():
            print(
                f"{step:<14} 3,000 subjects: {took_s:.2f} s, {took_s / small[step][0]:.1f} times "
                f"that of 300; longest stall {stall_s * 1000:.0f} ms"
            )
        plan_stalls(workspace)
        for workspace, _ in runs:
            workspace.close()


if __name__ == "__main__":
    main()
