"""The review's tables, for the terminal, the window and the report."""

from collections import Counter
from collections.abc import Iterable, Sequence

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Table, Value, tabulate
from muster_analysis.review.outcome import Change
from muster_analysis.review.suspects import KINDS, Suspect
from muster_analysis.stats.wording import counted
from muster_analysis.study import NAMES
from muster_station.desk.verdicts import VERDICTS
from muster_station.store.records.reviews import Review

_ORIGINS = {str(kind): f"Suspect: {name.lower()}" for kind, (name, _) in KINDS.items()} | {
    "random": "Drawn at random",
    "error": "Opened from an error count",
}
_MOST_FILES = 4


def suspects(found: Sequence[Suspect]) -> Table:
    rows = (
        (
            KINDS[each.kind][0],
            ", ".join(each.subjects),
            _where(each),
            ", ".join(each.systems),
            f"{each.strength:.1f}",
        )
        for each in found
    )
    columns = ("What looks wrong", "Subjects", "Where", "Systems", "Strength")
    note = "A score is no proof. Each step of 2.3 in strength is tenfold in odds."
    return tabulate("Suspected errors in the ground truth", columns, rows, "llll", note)


def criteria() -> Table:
    return tabulate("What the review looks for", ("Kind", "Criterion"), KINDS.values(), "lw")


def counts(given: Sequence[Review]) -> Table:
    def row(name: str, own: Sequence[Review]) -> list[Value]:
        verdicts = Counter(review.verdict for review in own)
        return [name, len(own), sum(r.blind for r in own), *(verdicts[key] for key in VERDICTS)]

    apart = {name: [r for r in given if r.origin == key] for key, name in _ORIGINS.items()}
    rows = [row(name, own) for name, own in apart.items() if own]
    columns = ("Why it was looked at", "Judged", "Blind", *VERDICTS.values())
    note = "Blind: the viewer did not say why. In a corpus, each file counts."
    return tabulate("Verdicts", columns, [*rows, row("All", given)] if rows else [], "l", note)


def changes(caption: str, found: Iterable[Change]) -> Table:
    names = NAMES | {"iapar": "IAPAR, worst species"}
    rows = (
        (c.label, names[c.key], cells.rate(c.before) if c.before else "No run", cells.rate(c.after))
        for c in found
    )
    return tabulate(caption, ("System", "Rate", "Before review", "After review"), rows, "ll")


def _where(suspect: Suspect) -> str:
    if suspect.corpus:
        more = len(suspect.trials) - _MOST_FILES
        return ", ".join(suspect.trials[:_MOST_FILES]) + (f" and {more} more" if more > 0 else "")
    if suspect.kind == "same_person":
        return ""
    place = f"visit {suspect.visit}" if suspect.visit else "enrolment"
    count = counted(len(suspect.trials), "transaction") if suspect.visit else ""
    return ", ".join(filter(None, (place, suspect.characteristic, count)))
