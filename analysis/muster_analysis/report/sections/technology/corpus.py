"""What the report says of the samples (6.2)."""

from collections import Counter

from muster_analysis.offline.measures import RunMeasures, Runs
from muster_analysis.presentation import cells
from muster_analysis.report import declared
from muster_analysis.report.sections.source import TechnologySource
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import share
from muster_analysis.suppliers.supplier import WITHHELD
from muster_station.ports import with_signs

_KINDS = {
    "study": "Collected in this study",
    "export": "Exported from a Muster study, and checked against its hashes",
    "folder": "A folder of files",
}
# What Muster knows of any collection that it made, in place of a declaration.
_OWN = {
    "corpus_people": (
        "People",
        "Each has a pseudonym from registration, and second registrations are left out. Only the "
        "plan's demographic fields go with the samples.",
    ),
    "corpus_conditions": ("Conditions", "As recorded by the station, below."),
    "corpus_processing": (
        "Earlier processing",
        "None: samples are stored without loss as the capture driver gave them.",
    ),
}


def write(out: Writer, source: TechnologySource) -> None:
    out.section("2", "Characteristics of Corpus Data")
    runs = source.runs
    corpora = {found.setup.origin.digest: found for found in runs.values()}.values()
    out.heading("Origin")
    out.declared({"corpus": "Source and fitness", "corpus_exposure": "Known to suppliers"})
    foreign = any(found.setup.origin.kind == "folder" for found in corpora)
    for key, (label, known) in _OWN.items():
        _described(out, key, label, "" if foreign else known)
    played = any(found.is_rehearsal for found in corpora)
    out.shown("real_people", not played, "This is a rehearsal.", "not applicable")
    if foreign:  # Muster cannot tell whether another's samples are real.
        _note(out, "real_people", "corpus")
    for found in corpora:
        origin = found.setup.origin
        out.heading(f"Corpus: {origin.name}")
        out.facts({"Kind": _KINDS[origin.kind]})
        facts = {k: with_signs(v) if k == "Room" else v for k, v in origin.facts.items()}
        out.facts({k: cells.WITHHELD if v == WITHHELD else v for k, v in facts.items()})
        if origin.kind != "folder" and "Room" not in origin.facts:
            out.facts({"Room": "Not known, since no reading was taken."})
        out.facts({"SHA-256 of its listing": origin.digest})
        if WITHHELD in origin.facts.values():
            out.quoted("corpus_conditions")
    out.heading("Size")
    sizes(out, runs)
    out.heading("Validation and failure at source")
    validation(out, runs)


def sizes(out: Writer, runs: Runs) -> None:
    def line(name: str, found: RunMeasures) -> list[str | int]:
        people = Counter(person.standing for person in found.run.layout.people)
        roles = Counter(entry.role for entry in found.run.layout.entries)
        others = people["outsider"] + people["too_few"]
        counts = people["enrolled"], people["failed"], others, roles["reference"], roles["probe"]
        return [name, *counts]

    out.table(
        "People and samples",
        [
            "System",
            "Enrolled",
            "Failed to enrol",
            "Probes only",
            "Samples in references",
            "Probes",
        ],
        (line(*run) for run in runs.items()),
        "l",
        "Those who only probe were kept out of an open set, or had too few samples to enrol.",
    )
    for name, found in runs.items():
        if (setup := found.setup).erased_samples:
            out.say(
                f"Erasure has since taken out of {name}'s run: people, {setup.erased_people:,}; "
                f"samples, {setup.erased_samples:,}. They are in no figure."
            )


def validation(out: Writer, runs: Runs) -> None:
    out.say(
        "Every sample was validated automatically, apart from any review. It had to be readable, "
        "within the limits on size, and unlike every other in its pixels or audio. A study's own "
        "samples also needed consent, and a transaction that stands. Beyond that, different labels "
        "are taken to be different people. An empty or damaged file, or a presentation that gave "
        "no sample, is a failure at source. Every other removal is an exclusion."
    )
    out.table(
        "Samples left out",
        ["System", "Kind", "Reason", "Share of all samples"],
        (
            [name, "at source" if lost else "excluded", reason, share(count, total)]
            for name, found in runs.items()
            if (total := len(found.run.layout.entries))
            for (lost, reason), count in sorted(
                Counter((e.role == "at_source", e.reason) for e in found.removed).items()
            )
        ),
        "llw",
    )
    out.table(
        "Failure at source, among the samples not excluded",
        ["System", "Excluded", "Other files passed over", "Failure at source"],
        (
            [
                name,
                len(found.removed) - found.at_source[0],
                len(found.setup.origin.passed_over),
                share(*found.at_source),
            ]
            for name, found in runs.items()
        ),
        "l",
        "For a corpus from elsewhere, this leaves out whatever was discarded before it came.",
    )
    out.shown("validation")
    out.shown("at_source")


def _described(out: Writer, key: str, label: str, known: str) -> None:
    finding = out.standing(key)
    if known and finding.state == "open":
        out.facts({label: known})
        out.shown(key)
    else:
        out.declared({key: label})
        _note(out, key, key)


def _note(out: Writer, name: str, key: str) -> None:
    """Notes the state of the declaration `key` as the evidence called `name`."""
    finding = out.standing(key)
    out.note(name, declared.to_mend(finding, key))
