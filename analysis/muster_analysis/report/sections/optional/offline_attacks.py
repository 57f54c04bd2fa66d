"""In section 7: what the stored attack samples gave when they were run again."""

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Value, tabulate
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.stats.rates import Rate
from muster_analysis.stats.wording import describe
from muster_analysis.study.attacks import OF_ATTACKS
from muster_station.store.offline import attack_runs
from muster_station.store.offline.attack_runs import AttackRun

_KEYS = ("iapar", "iapmr", "apcer", "apnrr")


def write(out: Writer, source: ScenarioSource) -> None:
    runs = [run for run in attack_runs.latest(source.snapshot) if _may_see(source, run)]
    if runs:
        out.heading("Stored attacks, run offline")
    for run in runs:
        if run.basis != attack_runs.basis_of(source.snapshot, run.captured_by):
            out.say(
                f"The study's records have changed since {run.system} was run with {run.matcher}, "
                "so that run is left out. Repeat it with 'muster offline --attacks'.",
                "warning",
            )
            continue
        rows: list[list[Value]] = [
            [out.name("species", name), *(cells.rate(Rate(**rates[key])) for key in _KEYS)]
            for name, rates in run.species.items()
        ]
        bpcer = Rate(**run.bpcer)
        notes = [*run.notes, *([f"BPCER is {describe(bpcer)}."] if bpcer.trials else [])]
        columns = ["Species", *(OF_ATTACKS[key].name for key in _KEYS)]
        out.show(tabulate(f"{run.system}: attacks, offline", columns, rows, "l", "\n".join(notes)))


def _may_see(source: ScenarioSource, run: AttackRun) -> bool:
    """A supplier does not see another's matcher that was run under its system's name."""
    plans = (plan.systems for plan in source.frames.plans.values())
    own = (attack_runs.matcher_digest(one[run.system]) for one in plans if run.system in one)
    return not source.supplier or (source.may_see(run.system) and run.matcher_digest in own)
