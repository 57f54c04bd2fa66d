"""How handsets were used, and who gave the outcomes of a device that has a monitor."""

from collections.abc import Iterator

import polars as pl

from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.stats.wording import counted
from muster_analysis.study.frames import attach
from muster_analysis.study.rows import ENROLMENT
from muster_station.protocol.presentation import (
    KEYED_BY_OPERATOR,
    NAMED_ANOTHER_USER,
    READ_FROM_DEVICE,
)


def statements(source: ScenarioSource) -> Iterator[str]:
    plans = source.frames.plans.values()
    for name, system in source.planned.items():
        run = source.run.filter(system=name)
        if system.handsets:
            yield _handsets(name, run, is_alone=len(system.handsets) == 1)
        if any(name in plan.systems and plan.systems[name].monitor for plan in plans):
            yield _outcomes(source, name, run.filter(~ENROLMENT))


def _handsets(name: str, run: pl.DataFrame, *, is_alone: bool) -> str:
    used = counted(run["handset"].drop_nulls().n_unique(), "handset")
    text = (
        f"{name} holds one person at a time, and was tested on {used}. The operator confirmed a "
        "wipe before each enrolment. Impostors tried the handsets that still held earlier subjects."
    )
    if is_alone:
        text += " They did so before the wipe, and not among their genuine transactions."
    visits = run.filter(ENROLMENT).group_by("subject").agg(pl.col("visit").n_unique())
    if again := visits.filter(pl.col("visit") > 1).height:
        text += (
            f" {counted(again, 'subject')} enrolled afresh at a later visit. FTE counts each "
            "subject's first enrolment, and a later failure bars transactions, as in GFRR."
        )
    return text


def _outcomes(source: ScenarioSource, name: str, run: pl.DataFrame) -> str:
    frames = source.frames
    attempts = frames.attempts.select("transaction_id", attempt_id="id")
    made = attach(frames.presentations, attempts, "attempt_id")
    flags = made.filter(pl.col("transaction_id").is_in(run["id"].to_list()))["flags"]
    read, keyed, other = (
        int(flags.str.contains(flag).sum())
        for flag in (READ_FROM_DEVICE, KEYED_BY_OPERATOR, NAMED_ANOTHER_USER)
    )
    text = (
        f"While {name} had a monitor, {counted(read, 'outcome')} of recognition came from the "
        f"device. The operator keyed {keyed:,}, where it was silent or its report was in doubt, "
        "and their times include the operator's reaction."
    )
    if other:
        text += f" It named another user than the claimed one in {other:,}, which are not matches."
    return text
