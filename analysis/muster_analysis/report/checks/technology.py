"""What the offline runs show of clause 6."""

from collections.abc import Callable, Iterator

from muster_analysis.offline.binning import is_binned
from muster_analysis.offline.growth import FEWEST
from muster_analysis.offline.measures import RunMeasures
from muster_analysis.offline.retries import best_of
from muster_analysis.presentation import cells
from muster_analysis.report.findings import Finding, State
from muster_analysis.report.sections.source import TechnologySource
from muster_analysis.stats.wording import counted, share
from muster_analysis.study.conduct.checks import MOST_MISSING
from muster_station.offline.metadata import for_matcher
from muster_station.offline.rules import TWO_OWNERS

_Check = Callable[[TechnologySource], Iterator[Finding]]


def _lacking(
    source: TechnologySource, has: Callable[[RunMeasures], object], state: State, reason: str
) -> Iterator[Finding]:
    """`reason` has braces where the runs that lack something are named."""
    if names := [name for name, found in source.runs.items() if not has(found)]:
        yield Finding(state, reason.format(cells.listed(names)))


def scored(source: TechnologySource) -> Iterator[Finding]:
    reason = "Mated or non-mated scores are missing for {}: use more people, or more samples."
    return _lacking(source, lambda found: found.evaluation, "open", reason)


def rate(key: str, needs: str, mode: str | None = None) -> _Check:
    def has(found: RunMeasures) -> bool:
        counts = found.rates.get(key)
        return mode not in (None, found.setup.mode) or bool(counts and counts.trials)

    return lambda source: _lacking(source, has, "open", f"The data hold no {needs} for {{}}.")


def every_score(source: TechnologySource) -> Iterator[Finding]:
    yield from scored(source)
    for name, found in source.runs.items():
        failed = found.failed_comparisons
        if failed > MOST_MISSING * (tried := failed + int(found.matrix.scored.sum())):
            yield Finding("open", f"{name} gave no score in {share(failed, tried)} of comparisons.")


def working(source: TechnologySource) -> Iterator[Finding]:
    def tells_apart(found: RunMeasures) -> bool:
        return found.evaluation is None or found.evaluation.curve.auc > 0.5

    yield from scored(source)
    yield from _lacking(source, tells_apart, "open", "Mates score no better than others on {}.")


def score_origin(source: TechnologySource) -> Iterator[Finding]:
    yield from scored(source)
    for name, found in source.runs.items():
        singles = [one for search in found.run.searches for one in search.singles if not one.failed]
        other = sum(not single.agrees for single in singles)
        if other and found.setup.mode == "verification":
            yield Finding(
                "open",
                f"{name} is tested in verification by searches, but {share(other, len(singles))} "
                "of pairs scored otherwise one to one. Test it without a gallery, or as a search.",
            )


def metadata(source: TechnologySource) -> Iterator[Finding]:
    listing = {n: f for n, f in source.runs.items() if f.setup.system_plan.metadata}
    if not listing:
        yield Finding("not applicable")
    for name, found in listing.items():
        fields = {
            source.supplier.neutral("field", field) if source.supplier else field: field
            for field in found.setup.system_plan.metadata
        }
        groups = {person.subject: person.groups for person in found.run.layout.people}
        given = {
            field for told in for_matcher(groups, groups, list(fields)).values() for field in told
        }
        if lacking := [field for shown, field in fields.items() if shown not in given]:
            yield Finding(
                "open",
                f"{name} was told nobody's {' or '.join(lacking)}: the corpus lacks it, or too few "
                "people share each value.",
            )


def distinct_people(source: TechnologySource) -> Iterator[Finding]:
    for name, found in source.runs.items():
        if shared := sum(entry.reason == TWO_OWNERS for entry in found.removed):
            yield Finding(
                "open",
                f"{counted(shared, 'sample')} of {name} lay under two people, who may be one.",
            )


def room(source: TechnologySource) -> Iterator[Finding]:
    """Of samples that Muster collected. For any others, the lab declares what is known."""
    origins = [found.setup.origin for found in source.runs.values()]
    if not (own := [origin for origin in origins if origin.kind != "folder"]):
        yield Finding("not applicable")
    elif any("Room" not in origin.facts for origin in own):
        yield Finding("open", "No reading of the room was taken while the samples were collected.")


def quality(source: TechnologySource) -> Iterator[Finding]:
    yield from _lacking(source, lambda f: f.matrix.gallery, "open", "Nobody enrolled on {}.")
    reason = "No quality came from {}."
    yield from _lacking(source, lambda found: found.enrolment_quality.count, "unknown", reason)


def elapsed(source: TechnologySource) -> Iterator[Finding]:
    yield from scored(source)
    reason = "The samples of {} carry no dates."
    yield from _lacking(source, lambda found: found.elapsed_days.count, "unknown", reason)


def segments(source: TechnologySource) -> Iterator[Finding]:
    def is_split(found: RunMeasures) -> bool:
        return len(found.segments) > len({segment.field for segment in found.segments})

    reason = "On {}, no two groups of people are large enough to compare."
    return _lacking(source, is_split, "unknown", reason)


def binning(source: TechnologySource) -> Iterator[Finding]:
    binned = {name: found for name, found in source.runs.items() if is_binned(found.run.layout)}
    if not binned:
        yield Finding("not applicable", "No matcher reports bins.")
    for name, found in binned.items():
        if not (found.matrix.has_mate & found.matrix.acquired).any():
            yield Finding("open", f"{name} reports bins, but made no mated search.")


def several_attempts(source: TechnologySource) -> Iterator[Finding]:
    verifying = {name: f for name, f in source.runs.items() if f.setup.mode == "verification"}
    limits = {
        n: f.setup.system_plan.recognition.attempts_per_transaction for n, f in verifying.items()
    }
    if max(limits.values()) == 1:
        yield Finding("not applicable", "The plan allows one attempt.")
    for name, found in verifying.items():
        limit = limits[name]
        if limit > 1 and not best_of(found.matrix, found.run.layout.probes, limit).has_mate.any():
            reason = (
                f"Nobody enrolled on {name} has the probes for a transaction of {limit} attempts."
            )
            yield Finding("open", reason)


def times(source: TechnologySource) -> Iterator[Finding]:
    reason = "No comparison was timed for {}."
    return _lacking(source, lambda found: found.timings["search"].count, "open", reason)


def enrolment_growth(source: TechnologySource) -> Iterator[Finding]:
    yield from _lacking(source, lambda f: f.matrix.gallery, "open", "Nobody enrolled on {}.")
    reason = f"Fewer than {FEWEST} people enrolled on {{}}, too few to show a trend."
    yield from _lacking(source, lambda found: found.matrix.gallery >= FEWEST, "unknown", reason)


def hosts(source: TechnologySource) -> Iterator[Finding]:
    reason = "No comparison was made for {}, so no computer is on record."
    yield from _lacking(source, lambda found: found.run.sittings, "open", reason)
    if any(sitting.cluster for found in source.runs.values() for sitting in found.run.sittings):
        yield Finding("unknown", "Muster does not record a cluster's computers.")


def unloaded(source: TechnologySource) -> Iterator[Finding]:
    yield from hosts(source)
    for name, found in source.runs.items():
        for sitting in found.run.sittings:
            cores = sitting.host.get("cores")
            if not sitting.cluster and isinstance(cores, int) and sitting.workers > cores:
                crowded = f"{sitting.workers} workers on {counted(cores, 'core')}"
                yield Finding("open", f"{name} was timed with {crowded}.")


def same_samples(source: TechnologySource) -> Iterator[Finding]:
    """Each system may have its own device's samples. Where a corpus is shared, all must get it."""
    given: dict[str, dict[str, set[str]]] = {}
    for setup in (found.setup for found in source.runs.values()):
        if setup.origin.kind != "study":
            corpora = given.setdefault(setup.modality, {}).setdefault(setup.system, set())
            corpora.add(setup.origin.digest)
    if not (shared := [systems for systems in given.values() if len(systems) > 1]):
        yield Finding("not applicable")
    for systems in shared:
        if not set.intersection(*systems.values()):
            yield Finding("open", f"{cells.listed(systems)} were not run on the same samples.")
