"""Section 7, continued: the results against the test scheme that the plan names."""

from collections.abc import Iterator

from muster_analysis.presentation.tables import profile
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_station.plan.profiles import CrewShare

_UNREADABLE = "The plan's profile cannot be read, so it has no verdict. 'muster check' says why."


def in_brief(source: ScenarioSource) -> Iterator[str]:
    """For the summary."""
    judged = source.judged_profile
    if judged is None and source.results.plan.profile.name:
        yield _UNREADABLE
    elif judged and (judged.file.is_shipped or not source.supplier):
        said = " ".join(profile.sentence(judged, system.label) for system in source.systems)
        own = "This is the lab's own assessment: section 7 has each criterion."
        yield " ".join((said, *judged.caveats, own))


def write(out: Writer, source: ScenarioSource) -> None:
    if not source.results.plan.profile.name:
        return
    out.heading("Against the scheme's limits")
    if (judged := source.judged_profile) is None:
        out.say(_UNREADABLE, "bad")
        return
    if source.supplier and not judged.file.is_shipped:
        out.say("The lab wrote this profile itself, so its text is withheld.")
        return
    systems = [system.label for system in source.systems]
    for label in systems:
        out.say(profile.sentence(judged, label), profile.TONES[judged.verdicts[label]])
    out.bullets(profile.remarks(judged))
    for label in systems:
        out.show(profile.criteria(judged, label, named=not source.supplier))
    # What a group of the crew lacks would tell how few are in it.
    own = (each for each in judged.criteria if each.system in systems)
    out.show(
        profile.still_needed(judged, [c for c in own if not isinstance(c.criterion, CrewShare)])
    )
