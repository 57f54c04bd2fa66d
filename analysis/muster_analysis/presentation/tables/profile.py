"""Tables of a profile's criteria: their verdicts, and what they still need."""

from collections.abc import Iterator, Sequence

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Table, Tone, tabulate
from muster_analysis.schemes.judging import JudgedCriterion, JudgedProfile
from muster_analysis.stats.intervals.methods import METHODS
from muster_analysis.stats.wording import number, percent
from muster_analysis.study import Counted
from muster_station.plan.profiles import AttackLimit, CrewShare, CrewSize, RateLimit

TONES: dict[str, Tone] = {"pass": "good", "fail": "bad", "undecided": "warning"}
_WORDS = {
    "pass": "meets every required criterion of",
    "fail": "does not meet",
    "undecided": "has too little data for a verdict against",
}


def sentence(judged: JudgedProfile, system: str) -> str:
    return f"{system} {_WORDS[judged.verdicts[system]]} the profile {judged.file.profile.title}."


def criteria(judged: JudgedProfile, system: str, *, named: bool = True) -> Table:
    """Unless `named`, it leaves out the lab's names for groups and species."""
    own = [each for each in judged.criteria if each.system == system]
    sources = list(dict.fromkeys((each.source, each.edition) for each in own))
    rows = (
        [
            Cell(each.criterion.name, "optional" if each.criterion.optional else ""),
            _limit(each),
            _figure(each, named),
            Cell(each.outcome.verdict, tone=TONES[each.outcome.verdict]),
            Cell(f"[{sources.index((each.source, each.edition)) + 1}]"),
        ]
        for each in own
    )
    remarks: dict[str, list[str]] = {}
    for each in (each for each in own if each.outcome.remark):
        remarks.setdefault(each.outcome.remark, []).append(each.criterion.name)
    notes = [
        sentence(judged, system),
        *(f"{cells.listed(names)}: {remark}" for remark, names in remarks.items()),
        *(f"[{n}] {source}; edition {edition}." for n, (source, edition) in enumerate(sources, 1)),
    ]
    columns = ["Criterion", "Limit", "Result", "Verdict", "Source"]
    caption = f"{system} against {judged.file.profile.title}"
    return tabulate(caption, columns, rows, "lllll", "\n".join(notes))


def still_needed(judged: JudgedProfile, shown: Sequence[JudgedCriterion] | None = None) -> Table:
    """It shows no outcome. What several systems need alike is on one line."""
    names: dict[tuple[str, str], list[str]] = {}
    for each in judged.criteria if shown is None else shown:
        if each.outcome.needed:
            names.setdefault((each.criterion.name, each.outcome.needed), []).append(each.system)
    rows = ([", ".join(own), name, needed] for (name, needed), own in names.items())
    caption = f"Still needed for {judged.file.profile.title}"
    return tabulate(caption, ["System", "Criterion", "Needs"], rows, "llw")


def remarks(judged: JudgedProfile) -> Iterator[str]:
    profile = judged.file.profile
    yield from judged.notes
    if profile.rates:
        yield (
            f"Error rates are judged by their upper limit at {percent(profile.confidence, 6)} "
            f"confidence ({profile.sides}-sided). Method: {METHODS[profile.method].name}."
        )
    yield from (f"Not judged here: {text}" for text in profile.not_judged)
    yield f"Profile: {judged.file.name}, SHA-256 {judged.file.sha256[:16]}."


def _limit(each: JudgedCriterion) -> Cell:
    match wanted := each.criterion:
        case CrewSize():
            return Cell(f"at least {wanted.at_least:,}", f"{wanted.genuine_each:,} genuine each")
        case CrewShare():
            most = percent(wanted.at_most, 6)
            return Cell(f"{percent(wanted.at_least, 6)} to {most}" if wanted.at_most else "nobody")
        case RateLimit(times_overall=float(times)):
            return Cell(f"at most {times:g} × overall", "each group's upper limit")
    if isinstance(wanted, AttackLimit):
        of = "all attacks together" if wanted.pooled else "each species"
    else:
        of = "each group's upper limit" if wanted.field else "upper limit"
    return Cell(f"{'below' if wanted.below else 'at most'} {percent(wanted.limit, 6)}", of)


def _figure(each: JudgedCriterion, named: bool) -> Cell:
    found, wanted = each.outcome, each.criterion
    if found.value is None:
        return cells.MASKED if found.masked else cells.UNKNOWN
    if isinstance(wanted, CrewSize):
        return Cell(f"{found.value:,}")
    is_ratio = isinstance(wanted, RateLimit) and wanted.times_overall
    shown = number if is_ratio else percent
    # A figure gets enough digits not to read as the limit itself.
    apart = (d for d in range(3, 9) if shown(found.value, d) != shown(each.limit, d))
    bound = "upper limit" if isinstance(wanted, RateLimit) else ""
    counts = f"{found.rate.errors:,} of {found.rate.trials:,}" if found.rate else ""
    return Cell(
        shown(found.value, next(apart, 3)) + (" ×" if is_ratio else ""),
        "; ".join(filter(None, (bound, counts, found.of if named else ""))),
        behind=found.rate if isinstance(found.rate, Counted) else None,
    )
