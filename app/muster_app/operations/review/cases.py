"""What the viewer shows of one case, and the verdict on it. Nothing here names a system or score.

The Results page opens the viewer too, so this loads none of the analysis.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from muster_app.operations import access
from muster_station.desk import verdicts
from muster_station.desk.verdicts import Ruling
from muster_station.errors import MusterError
from muster_station.ports import Sample
from muster_station.store.records import retention, reviews
from muster_station.store.records.reviews import KeptSample
from muster_station.store.records.transactions import Transaction
from muster_station.store.study import Study

_MOST_OTHERS = 24


@dataclass(frozen=True, eq=False)
class Corpus:
    paths: Mapping[tuple[str, str], Path]
    marks: Mapping[str, Mapping[str, str]]
    """By folder and file, what a verdict on the file is recorded under."""
    enrolled: Mapping[str, Sequence[str]]
    """By folder, the files of its reference."""


@dataclass(frozen=True)
class Case:
    trial: str
    """A transaction's id, or the name of a corpus's file."""
    subject: str = ""
    """The file's folder. A transaction knows its subject."""
    target: str = ""
    """Whose reference is shown beside it. By default, whoever was claimed."""
    presentation: str = ""
    """By default, the transaction's first that was kept."""
    origin: str = "error"
    """As in `Review`. The viewer never shows it."""
    closest: str = ""
    """The other subject whom the probe is most like."""
    corpus: Corpus | None = None


@dataclass(frozen=True)
class Shown:
    subject: str
    key: str
    """A digest in the vault, or a file's name."""
    caption: str


@dataclass(frozen=True)
class Exhibit:
    """One transaction of the case's visit, or one file of its folder."""

    trial: str
    subject: str
    target: str
    about: str
    probe: Shown | None
    others: list[Shown]
    """The same subject's, of the same characteristic."""


def exhibits(study: Study, case: Case) -> list[Exhibit]:
    """The case's own comes first. The rest of its visit follows, so that all cases look alike."""
    if corpus := case.corpus:
        files = [Shown(case.subject, name, name) for name in corpus.marks[case.subject]]
        found = [
            Exhibit(probe.key, case.subject, case.subject, probe.key, probe, others)
            for probe in sorted(files, key=lambda file: file.key != case.trial)
            for others in [[file for file in files[:_MOST_OTHERS] if file != probe]]
        ]
    else:
        retention.check_usable(study)
        first = study.transactions.get(case.trial)
        rest = study.transactions.in_visit(first.visit_id)
        rest = [made for made in rest if made.was_run and made.counts and made.id != first.id]
        kept = reviews.kept_samples(study, first.subject)
        found = [_exhibit(study, made, kept, case.presentation) for made in (first, *rest)]
    return [replace(found[0], target=case.target or found[0].target), *found[1:]]


def references(study: Study, case: Case, exhibit: Exhibit, target: str) -> list[Shown]:
    """The samples from which `target` was enrolled, for the exhibit's system and characteristic."""
    if corpus := case.corpus:
        # The probe may be the reference's own file. Then another stands in for it.
        files = [
            n for n in corpus.marks.get(target, ()) if (target, n) != (case.subject, exhibit.trial)
        ]
        names = [name for name in files if name in corpus.enrolled.get(target, ())] or files[:1]
        return [Shown(target, name, name) for name in names]
    made = study.transactions.get(exhibit.trial)
    instance = verdicts.instance_met(study, made, target)
    usable = [
        sample
        for sample in reviews.kept_samples(study, target)
        if (sample.kind, sample.system, sample.instance) == ("enrolment", made.system, instance)
        if sample.accepted and sample.outcome in ("acquired", "enrolled")
    ]
    return [_shown(s) for s in usable if s.transaction_id == usable[-1].transaction_id]


def people(study: Study, case: Case) -> list[str]:
    return list(case.corpus.marks) if case.corpus else study.subjects.all()


def stored(study: Study, shown: Shown) -> Sample:
    if (sample := study.vault.files.get(shown.subject, shown.key)) is None:
        raise MusterError("The sample is no longer in the vault.")
    return sample


def rule(study: Study, case: Case, exhibit: Exhibit, ruling: Ruling) -> None:
    """A case is sound as a whole. Any other verdict is on the exhibit that is shown."""
    access.require(study, "review")
    is_sound = ruling.verdict == "sound"
    other = case.target if is_sound else ruling.other
    ruling = replace(ruling, origin=case.origin, other=other)
    trial = case.trial if is_sound else exhibit.trial
    if case.corpus is None:
        verdicts.give(study, trial, ruling)
    else:
        marks = case.corpus.marks[case.subject]
        chosen = list(marks.values()) if ruling.whole else [marks[trial]]
        verdicts.give_on_corpus(study, chosen, ruling)


def _exhibit(study: Study, made: Transaction, kept: list[KeptSample], wanted: str) -> Exhibit:
    own = [sample for sample in kept if sample.transaction_id == made.id]
    probe = next((s for s in own if s.id == wanted), own[0] if own else None)
    alike = [s for s in kept if (s.system, s.instance) == (made.system, made.instance)]
    alike = [sample for sample in alike if sample.kind != "attack"]  # These are of artefacts.
    # One of each transaction, since a row of retries would give a rejection away.
    firsts = {s.transaction_id: s for s in reversed(alike) if s.transaction_id != made.id}
    others = [_shown(sample) for sample in reversed(firsts.values())][:_MOST_OTHERS]
    system = study.plans.plan(study.visits.get(made.visit_id).plan_id).systems[made.system]
    place = f"visit {made.visit}" if made.visit else made.artefact or "bona fide"
    about = f"{place}, {made.characteristic or system.modality}"
    if made.claimed and (met := verdicts.instance_met(study, made, made.claimed)) != made.instance:
        about += f", planned against the {met}"
    about += "" if made.was_run else f" ({made.disposition.replace('_', ' ')})"
    shown = _shown(probe) if probe else None
    return Exhibit(made.id, made.subject, made.claimed or made.subject, about, shown, others)


def _shown(sample: KeptSample) -> Shown:
    what = "Enrolment" if sample.kind == "enrolment" else f"Visit {sample.visit}"
    return Shown(sample.subject, sample.digest, what)
