"""A study's offline runs as they stand. Reading them needs neither matcher nor passphrase."""

from dataclasses import dataclass, replace

from muster_analysis.offline import paired
from muster_analysis.offline.measures import RunMeasures, measure
from muster_analysis.suppliers.supplier import WITHHELD, Supplier
from muster_station.errors import MusterError
from muster_station.store.offline import runs, samples, upkeep
from muster_station.store.offline.records import OfflineRun, Setup
from muster_station.store.records import reviews
from muster_station.store.records.records import Records
from muster_station.user_files import resolution

_FACTS_IN_MUSTERS_WORDS = ("Visits", "Acclimatization", "Practice transactions", "Room", "Exported")
_FACTS_OF_THE_SYSTEM = ("Capture device", "Training", resolution.FACT)
_FACTS_OF_THE_LAB = ("Guidance at enrolment", "Guidance at recognition")


@dataclass(frozen=True)
class OfflineResults:
    runs: dict[str, RunMeasures]
    pairs: list[paired.Paired]
    outdated: list[str]
    """The runs that the study's records, or the review of a corpus, have since moved on from."""
    to_export: list[str]
    """Those of them that are on the study's own export, which must first be made again."""
    rivals: int
    """How many further runs there are, which this supplier may not see."""


def offline_results(study: Records, supplier: Supplier | None = None) -> OfflineResults:
    """The last run of each system, collection and matcher."""
    analysis, current, measured = study.plan.analysis, runs.current(study.folder), []
    for file, setup in current.items():
        if supplier is None or _is_theirs(setup, study, supplier):
            run = runs.load(file)
            if fault := upkeep.fault_in(study, run):
                raise MusterError(f"{file} {fault}")
            measured.append(measure(_for_supplier(run, supplier) if supplier else run, analysis))
    named = paired.named(measured)
    to_export = [name for name, m in named.items() if samples.needs_new_export(study, m.setup)]
    outdated = [n for n, m in named.items() if n in to_export or _is_outdated(study, m.run)]
    pairs = paired.compare(named, analysis)
    return OfflineResults(named, pairs, outdated, to_export, len(current) - len(measured))


def _is_outdated(study: Records, run: OfflineRun) -> bool:
    place = run.layout.setup.origin.place
    voids = [r.id for r in reviews.every(study) if (r.place, r.verdict) == (place, "void")]
    made = [event.id for event in study.events.of_kind(runs.EVENT) if event.detail == run.id]
    return max(voids, default="") > max(made, default="") or samples.is_outdated(study, run.layout)


def _is_theirs(setup: Setup, study: Records, supplier: Supplier) -> bool:
    """A supplier sees its systems' runs, but not another's matcher that was run in their place."""
    plans = [known.plan.systems for known in study.plans.all()]
    own = [(n, systems[n].matcher) for systems in plans for n in supplier.systems if n in systems]
    return (setup.system, setup.system_plan.matcher) in own


def _for_supplier(run: OfflineRun, supplier: Supplier) -> OfflineRun:
    """The samples may have come from another's device, or from a folder that the lab named."""
    setup, neutral = run.layout.setup, supplier.neutral
    origin = setup.origin
    captured_by = samples.system_of(origin.place.removeprefix("study/"))
    is_own = origin.kind == "study" and captured_by in supplier.systems
    allowed = _FACTS_IN_MUSTERS_WORDS + (_FACTS_OF_THE_SYSTEM if is_own else ())
    facts = {
        about: text if about in allowed or text == "None" else WITHHELD
        for about, text in origin.facts.items()
        if about in (*_FACTS_IN_MUSTERS_WORDS, *_FACTS_OF_THE_SYSTEM, *_FACTS_OF_THE_LAB)
    }
    name = origin.name if is_own else neutral("corpus", origin.name)
    origin = replace(origin, name=name, facts=facts)
    people = [
        replace(
            person,
            groups={neutral("field", f): neutral("choice", g, f) for f, g in person.groups.items()},
        )
        for person in run.layout.people
    ]
    layout = replace(run.layout, setup=replace(setup, origin=origin), people=people)
    return replace(run, layout=layout)
