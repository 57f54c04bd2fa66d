"""What was kept from the subjects and the operators. Nothing is claimed where it does not hold."""

from collections.abc import Iterator

from muster_analysis.presentation import cells
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.stats.wording import counted
from muster_analysis.study.rows import ENROLMENT, RUN
from muster_station.protocol.trial_kinds import has_impostors


def statements(source: ScenarioSource) -> Iterator[str]:
    unsaid = "The subject's screen does not say whether a transaction is genuine"
    sharing = source.events.filter(kind="shared_display")
    if shared := sharing["visit_id"].drop_nulls().n_unique():
        yield (
            f"{unsaid}, but in {counted(shared, 'visit')} it was on the operator's display. There "
            "the subject could read the console, so no blinding of the subject is claimed."
        )
    else:
        yield f"{unsaid}."
    systems = source.planned
    claimed = [name for name, s in systems.items() if s.keyed and s.mode == "verification"]
    others = [name for name in systems if name not in claimed]
    if not any(hidden := _hidden(source, "hide_trial_type")):
        yield "The operator's screen says whether a transaction is genuine."
    else:
        if others:
            where = f"On {cells.listed(others)}, the" if claimed else "The"
            yield f"{where} operator's screen does not say it either{_partly(hidden)}."
        if numbered := [name for name in claimed if not systems[name].handsets]:
            yield (
                f"On {cells.listed(numbered)}, the operator is not blind: the user number that is "
                "entered on the device gives an impostor transaction away."
            )
    if handed := [name for name in claimed if systems[name].handsets]:
        yield (
            f"On {cells.listed(handed)}, neither the subject nor the operator is blind: the "
            "handset that is handed over gives an impostor transaction away."
        )
    if not any(hidden := _hidden(source, "hide_outcome")):
        shown = "The operator sees each attempt's outcome."
        discreet = [
            name
            for name in systems
            if name in source.plan.systems and has_impostors(source.plan, name)
        ]
        if discreet:
            shown += (
                f" On {cells.listed(discreet)}, the subject's screen looks the same after every "
                "attempt."
            )
        yield shown
        return
    yield (
        "The station's screens do not show the outcome, and every attempt is made even after a "
        f"match{_partly(hidden)}."
    )
    if keyed := shown_by_devices(source):
        yield keyed


def _hidden(source: ScenarioSource, key: str) -> list[bool]:
    """The key's value in each version of the plan under which recognitions were run."""
    frames = source.frames
    versions = frames.transactions.filter(RUN, ~ENROLMENT)["plan_version"].unique().to_list()
    plans = [frames.plans[version] for version in versions] or [frames.plan]
    return [getattr(plan.procedure, key) for plan in plans]


def _partly(hidden: list[bool]) -> str:
    return "" if all(hidden) else ", but only under some versions of the plan"


def shown_by_devices(source: ScenarioSource) -> str:
    keyed = [name for name, system in source.planned.items() if system.keyed]
    return f"On {cells.listed(keyed)}, the device itself shows the outcome." if keyed else ""
