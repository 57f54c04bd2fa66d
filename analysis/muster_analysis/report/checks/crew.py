"""What the data show of the crew (7.1.4 and 7.2)."""

from collections.abc import Iterator, Sequence

import polars as pl

from muster_analysis.presentation.cells import listed
from muster_analysis.report.findings import Finding
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.stats.wording import share
from muster_analysis.study.conduct.checks import ENOUGH, MOST_MISSING
from muster_analysis.study.conduct.progress import CrewGroup
from muster_analysis.study.factors import UNKNOWN
from muster_analysis.study.rows import ENROLMENT, GENUINE
from muster_station.plan.crew import DECLINED, HABITUATION

_NO_ANSWER = (DECLINED, UNKNOWN)
_PRACTISED = HABITUATION[2:]
_FURTHER_FIELDS = ("education", "occupation", "ethnicity")
_LEAST_BREAK_DAYS = 1 / 24
_NOBODY = Finding("open", "Nobody has been registered.")


def size(source: ScenarioSource) -> Iterator[Finding]:
    came, planned = source.results.progress.started, source.plan.crew.size
    if came < (1 - MOST_MISSING) * planned:
        yield Finding("open", f"Only {came:,} of the {planned:,} planned subjects have come.")


def revisits(source: ScenarioSource) -> Iterator[Finding]:
    """Drop-outs matter here only where most of the data come from the visit that enrolled."""
    away = (pl.col("visit") > 1) & (pl.col("reference_age_days") >= _LEAST_BREAK_DAYS)
    never = []
    for name in source.planned:
        own = source.run.filter(system=name)
        genuine, enrolled = own.filter(GENUINE), own.filter(ENROLMENT, "accepted")
        later = genuine.filter(away)
        back, people = later["person"].n_unique(), enrolled["person"].n_unique()
        if enrolled.is_empty() and own.height:
            yield Finding("unknown", f"Nobody enrolled on {name}.")
        elif not back:
            never.append(name)
        elif 2 * back < people and 2 * later.height < genuine.height:
            came = share(back, people)
            yield Finding("open", f"Only {came} of those enrolled on {name} came back to it.")
    if never:
        yield Finding(
            "open", f"Nobody came back to {listed(never)} an hour or more after enrolling."
        )


def age_and_gender(source: ScenarioSource) -> Iterator[Finding]:
    fields = source.plan.crew.fields
    for name in ("age", "sex" if "sex" in fields and "gender" not in fields else "gender"):
        if name in fields:
            yield from _distribution(source, name)
        else:
            yield Finding("open", f"crew.fields has no '{name}'.")


def other_demographics(source: ScenarioSource) -> Iterator[Finding]:
    asked = [name for name in _FURTHER_FIELDS if name in source.plan.crew.fields]
    if not asked:
        yield Finding("not applicable", "The plan asks for none of them.")
    for name in asked:
        yield from _distribution(source, name)


def _distribution(source: ScenarioSource, field: str) -> Iterator[Finding]:
    shares, crew = source.results.progress.composition[field], source.results.progress.registered
    name = source.supplier.neutral("field", field) if source.supplier else field
    answers = [part for part in shares if part.subjects and part.group not in _NO_ANSWER]
    if not crew:
        yield _NOBODY
    elif 2 * _count(answers) <= crew:
        yield Finding("open", f"Only {share(_count(answers), crew)} of the crew gave their {name}.")
    elif source.plan.crew.fields[field].groups == ("all",):
        yield Finding("open", f"The field '{name}' has no bands, so its spread is not shown.")
    elif len(answers) > 1 and len(source.merged([p for p in shares if p.subjects])) == 1:
        yield Finding("unknown", f"The groups by {name} are too small to be shown apart.")


def familiarity(source: ScenarioSource) -> Iterator[Finding]:
    progress = source.results.progress
    if not progress.registered:
        yield _NOBODY
        return
    for name in source.planned:
        answered = _count([p for p in progress.habituation[name] if p.group in HABITUATION])
        if 2 * answered <= progress.registered:
            said = share(answered, progress.registered)
            yield Finding("open", f"Only {said} of the crew said how well they know {name}.")


def familiarity_alike(source: ScenarioSource) -> Iterator[Finding]:
    yield from familiarity(source)
    yield from (Finding("open", str(flag)) for flag in source.unequal_familiarity)
    if source.unequal_familiarity or source.is_simulated:  # Its answers differ at random.
        return
    # A small crew can differ plainly, though the flags' test of significance finds nothing.
    means = {}
    for name, shares in source.results.progress.habituation.items():
        if answers := [part for part in shares if part.subjects and part.group in HABITUATION]:
            steps = sum(HABITUATION.index(part.group) * part.subjects for part in answers)
            means[name] = steps / _count(answers)
    for name in (name for name in source.planned if name in means):
        if more := sorted(
            source.alias(other) for other in means if means[other] >= means[name] + 1
        ):
            yield Finding("open", f"{name}: The crew is less used to it than to {listed(more)}.")


def by_familiarity(source: ScenarioSource) -> Iterator[Finding]:
    def classes(name: str) -> int:
        shown = source.merged([p for p in source.results.progress.habituation[name] if p.subjects])
        return sum(any(p.group in HABITUATION for p in parts) for parts in shown.values())

    yield from familiarity(source)
    if all(classes(name) < 2 for name in source.planned):
        yield Finding("not applicable", "No two classes of familiarity have enough subjects.")
    elif not source.run.filter(~ENROLMENT).height:
        yield Finding("open", "No recognition has been attempted.")


def like_real_users(users: str, source: ScenarioSource) -> Iterator[Finding]:
    """Whether most of the crew is like `users`, if the plan says that the real users are."""
    stated = source.plan.crew.real_users
    if stated not in (users, "unstated"):
        yield Finding("not applicable", f"The plan says that the real users are {stated}.")
    elif unanswered := list(familiarity(source)):
        yield from unanswered
    elif stated == users:
        for name in source.planned:
            practised, answered = _practised(source, name)
            alike = practised if users == "practised" else answered - practised
            if 2 * alike <= answered:
                found = f"only {share(alike, answered)} of the crew are so on {name}"
                yield Finding("open", f"The real users are {users}, but {found}.")
    elif source.is_simulated:
        yield Finding("not applicable", "The crew is simulated.")
    else:
        yield Finding("open", "Say in crew.real_users whether the real users are practised or new.")


def _practised(source: ScenarioSource, name: str) -> tuple[int, int]:
    """Of those who answered: who uses such a device at least monthly, or has practised here."""
    answers = source.frames.facts.filter(
        pl.col("value").is_in(HABITUATION), topic="habituation", about=name
    ).join(source.frames.subjects, "subject", "semi")
    trainings = source.frames.events.filter(kind="training", system=name)
    trained = trainings.filter(pl.col("value").cast(pl.Float64) >= ENOUGH)["subject"].to_list()
    used = pl.col("value").is_in(_PRACTISED) | pl.col("subject").is_in(trained)
    return answers.filter(used).height, answers.height


def _count(shares: Sequence[CrewGroup]) -> int:
    return sum(part.subjects for part in shares)
