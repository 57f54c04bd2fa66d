"""Section 2: the application, the parties, the site, the systems and the crew."""

import json

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Value
from muster_analysis.report import declared
from muster_analysis.report.findings import Finding
from muster_analysis.report.pictures import picture
from muster_analysis.report.sections.optional import posts
from muster_analysis.report.sections.source import MODES, ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import words
from muster_analysis.study.anonymity import either, uncounted
from muster_analysis.study.conduct.as_run import versions_named
from muster_analysis.study.conduct.progress import CrewGroup
from muster_station.errors import MusterError
from muster_station.plan.systems import SystemPlan
from muster_station.runner.room import device_name
from muster_station.store.records.station import describe, read_parts

_SYSTEM_LABELS = {
    "supplier": "Supplier",
    "device": "Capture device",
    "algorithm": "Algorithm",
    "software": "Application software",
    "computer": "Computer",
    "architecture": "Architecture",
    "outputs": "Outputs",
    "built_in_rules": "Built-in rules",
    "placement": "Placement",
    "procurement": "Procurement",
    "supplier_help": "Supplier's involvement",
    "lab_changes": "Changes by the lab",
}
_MOST_PICTURES = 24


def write(out: Writer, source: ScenarioSource) -> None:
    out.section("2", "Scenario Description")
    _purpose(out, source)
    _site(out, source)
    for name, system in source.planned.items():
        _system(out, source, name, system)
    _equipment(out, source)
    _crew(out, source)
    _familiarity(out, source)


def _purpose(out: Writer, source: ScenarioSource) -> None:
    out.heading("Purpose and parties")
    modes = cells.listed({MODES[system.mode]: None for system in source.planned.values()})
    out.say(
        f"This is a scenario test of {modes}, planned under clauses 5, 7 and 8 of ISO/IEC 19795-2. "
        "Each system is tested whole, from presentation to decision. Offline comparisons of stored "
        "samples are never pooled with these results."
    )
    out.shown("methodology")
    if (used := source.as_run.used()) and len(source.frames.plans) > 1:
        _versions(out, used, max(source.frames.plans))
    out.declared(
        {
            "application": "Application modelled",
            "comparison_type": "Choice of comparison type",
            "tester": "Tester",
            "independence": "Independence",
            "selection": "Choice of systems",
        }
    )
    if len(source.planned) + source.rivals > 1:
        out.declared({"fairness": "Fairness", "supplier_questions": "Suppliers' questions"})
    out.declared({"agreements": "Agreements"})


def _versions(out: Writer, used: list[int], latest: int) -> None:
    text = f"This report describes the test as it was run, under {versions_named(used)}."
    if len(used) > 1:
        text += (
            " A setting that names no version is the one last used. Section 3 lists what each "
            "amendment changed."
        )
    if latest not in used:
        text += (
            f" Nothing was run under version {latest}, which gives only the declarations, the "
            "claims, the choices of analysis and what is still to come."
        )
    out.say(text)


def _site(out: Writer, source: ScenarioSource) -> None:
    out.heading("Site and layout")
    out.declared(
        {
            "setting": "Setting",
            "floor_area": "Floor area",
            "lighting": "Lighting",
            "computers": "Computers",
        }
    )
    captions = {"drawing": "Layout", "photographs": "Photograph"}
    out.declared({"drawing": "Drawing", "photographs": "Photographs"})
    for key, caption in captions.items():
        if out.standing(key).state != "met":
            continue
        named = declared.attachments(out.folder, str(declared.answer(out.plan, key)))
        files = list(dict.fromkeys(file for found in named.values() for file in found))
        if len(files) > _MOST_PICTURES:
            raise MusterError(
                f"declarations.{key} names {len(files)} files, and a report holds at most "
                f"{_MOST_PICTURES}. Name fewer."
            )
        for file in files:
            try:
                out.figure(f"{caption}: {file.name}", picture(file))
            except MusterError as error:
                out.say(str(error), "bad")
                out.note(declared.location(key), Finding("open", str(error)))


def _system(out: Writer, source: ScenarioSource, name: str, system: SystemPlan) -> None:
    out.heading(f"System {name}")
    if name not in source.results.plan.systems:
        out.say("An amendment withdrew this system. It is described as it was last run.")
    kind = f"{system.modality.capitalize()}, in {MODES[system.mode]}."
    if system.characteristics:
        kind += f" Presented: {', or else '.join(system.characteristics)}."
    if system.instances:
        kind += f" Presented, each with its own reference: {', '.join(system.instances)}."
    adapts = {"no": "No.", "yes": "Yes.", "unknown": "Not known."}[system.adapts]
    rules = source.variants(name, "recognition", _decision)
    decisions = {f"Decision{under}": rule for under, rule in rules.items()}
    out.facts({"Kind": kind, **decisions, "References adapt": adapts})
    out.here("systems", "adapts")
    if system.adapts != "no":
        out.declared({"adaptation": "Adaptation"}, name)
    out.declared(_SYSTEM_LABELS, name)


def _decision(system: SystemPlan) -> str:
    rank = system.identification.rank
    if system.mode == "closed_set":
        return f"A search succeeds if the mate is at rank {rank} or better, whatever its score."
    if system.threshold is None:
        text = "The system decides by itself" + (
            ", and gives no score."
            if system.scores == "none"
            else f", and gives a {system.scores}."
        )
    else:
        side = "less" if system.scores == "distance" else "more"
        text = f"A {system.scores} of {system.threshold:.12g} or {side} is a match."
    if system.mode == "open_set":
        text += f" The mate must also be at rank {rank} or better."
    if len(system.levels) > 1:
        needed = {"all": "all", "any": "one", "majority": "a majority"}[system.voice.combine]
        text += f" Of the levels {cells.listed(system.levels)}, {needed} must match."
    if system.least_quality is not None:
        text += f" A sample of quality below {system.least_quality:g} is not acquired."
    return text


def _equipment(out: Writer, source: ScenarioSource) -> None:
    out.heading("Equipment as recorded")
    columns = ("device", "station", "period", "at", "parts", "host", "id")
    recorded = source.snapshot.table("configurations", *columns)[1]
    used = source.used_equipment
    replaced = source.frames.configurations.join(used, ["device", "station"], "semi")
    never_used = set(replaced["id"]) - set(used["id"])
    rows: list[list[Value]] = []
    hosts = {}
    for device, station, period, at, parts, host, id in sorted(recorded):
        if id in never_used or (not source.may_see(device) and device in source.frames.systems):
            continue
        made_of: Value = "\n".join(
            f"{part.capitalize()}: {describe(identity)}"
            for part, identity in read_parts(parts).items()
        )
        shown, place = device, out.name("station", station)
        if not source.may_see(device):
            shown, made_of = (
                out.name("sensor", device.removeprefix(device_name(""))),
                cells.WITHHELD,
            )
        rows.append([shown, place, str(period), cells.day(at), made_of])
        if post := out.plan.post_of(device):
            place = f"{place} at {out.name('post', post)}"
        hosts[f"Computer of {place}"] = cells.computer(json.loads(host))
    out.table(
        "Equipment, as each system and sensor identified itself",
        ["Device", "Station", "Period", "Since", "Parts"],
        rows,
        "llllw",
        "A change of make, serial number, version or a plug-in's files starts a new period.",
    )
    versions = sorted({name for (name,) in source.snapshot.table("chains", "software")[1]})
    out.facts({"Station software": ", ".join(versions), **hosts})
    out.shown("software")
    posts.write(out, source)


def _crew(out: Writer, source: ScenarioSource) -> None:
    out.heading("Crew")
    progress = source.results.progress
    sizes = source.as_run.variants(lambda plan: plan.crew.size)
    counts = {
        **{f"Planned{under}": size for under, size in sizes.items()},
        "Registered": progress.registered,
        "Attended": progress.started,
        "Finished every visit": progress.completers,
        "Withdrew": progress.withdrawn,
        "Erased": progress.erased,
    }
    note = "The data of those who withdrew stay in the results. Erased subjects are in no count."
    out.table("Subjects", list(counts), [list(counts.values())], "r", note)
    out.here("crew", "age_and_gender")
    out.declared({"recruitment": "Recruitment", "other_demographics": "Further demographics"})
    rows: list[list[Value]] = []
    for field, shares in progress.composition.items() if progress.registered else ():
        title = words(out.name("field", field)).capitalize()
        shown = source.merged(shares)
        for index, (label, parts) in enumerate(shown.items()):
            groups = [out.name("choice", part.group, field) for part in parts]
            quotas = [
                f"{part.quota:,}" if len(parts) == 1 else f"{group}: {part.quota:,}"
                for group, part in zip(groups, parts, strict=True)
                if part.quota is not None
            ]
            size = _size(source, shown, label)
            rows.append(
                [cells.lead(title, index), either(groups), size, ", ".join(quotas) or cells.NONE]
            )
    note = cells.merging(source.plan.analysis.smallest_group)
    if any(cells.MASKED in row for row in rows):
        note += " A count is masked to keep a small group anonymous."
    columns = ["Field", "Group", "Subjects", "Quota"]
    if all(row[-1] == cells.NONE for row in rows):
        columns, rows = columns[:-1], [row[:-1] for row in rows]
    out.table("The registered crew", columns, rows, "ll", note)


def _size(source: ScenarioSource, shown: dict[str, list[CrewGroup]], label: str) -> Value:
    sizes = {name: sum(part.subjects for part in parts) for name, parts in shown.items()}
    if label in uncounted(sizes, source.plan.analysis.smallest_group):
        return cells.MASKED
    return cells.share(sizes[label], source.results.progress.registered)


def _familiarity(out: Writer, source: ScenarioSource) -> None:
    out.heading("Familiarity with the devices")
    out.declared({"habituation": "Crew and real users"})
    out.facts({"Typical real user": source.plan.crew.real_users.capitalize() + "."})
    progress = source.results.progress
    out.table(
        "Subjects by how often they had used such a device before",
        ["System", "Answer", "Subjects"],
        (
            [cells.lead(name, index), label, _size(source, shown, label)]
            for name in source.planned
            for shown in [source.merged([s for s in progress.habituation[name] if s.subjects])]
            for index, label in enumerate(shown)
        ),
        "ll",
    )
    out.bullets(map(str, source.unequal_familiarity))
    out.here("familiarity", "familiarity_alike", "practised_crew", "new_crew")
