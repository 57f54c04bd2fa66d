"""Section 3: how the test was run."""

from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from typing import Any

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Value
from muster_analysis.report.sections import blinding
from muster_analysis.report.sections.optional import conditions
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import counted, percent, words
from muster_analysis.study.periods import with_digests
from muster_analysis.suppliers import supplier_plan
from muster_station.plan.difference import differences
from muster_station.plan.model import Plan, VisitPlan
from muster_station.plan.systems import Duration, Effort
from muster_station.protocol.trial_kinds import GENUINE, IMPOSTOR, kinds_asked_for

_MOST_CHANGES = 12


def write(out: Writer, source: ScenarioSource) -> None:
    out.section("3", "Specific Test Processes")
    _visits(out, source)
    conditions.design(out, source)
    _identity(out, source)
    _training(out, source)
    _guidance(out, source)
    _effort(out, source)
    _amendments(out, source)


def _visits(out: Writer, source: ScenarioSource) -> None:
    out.heading("Visits and transactions")
    plan = source.plan
    kinds = [
        trial.count_key for trial in dict.fromkeys((GENUINE, IMPOSTOR, *kinds_asked_for(plan)))
    ]
    out.table(
        "Transactions planned for each subject on each system",
        ["Visit", "Days after the first", "Enrolment", *(words(k).capitalize() for k in kinds)],
        (
            [
                f"{n}{under}",
                _days(visit) if n > 1 else "0",
                int(n == 1),
                *(getattr(visit, k) for k in kinds),
            ]
            for n in range(1, len(plan.visits) + 1)
            for under, visit in _with_own_counts(source, n).items()
        ),
        "ll",
        conditions.counts_note(plan),
    )
    out.bullets(_trials(source, kinds))
    out.here("trials", "outcome_hidden")
    for under, wait_s in source.as_run.variants(lambda p: p.procedure.acclimatization_s).items():
        out.facts({f"Wait after arrival{under}": f"{wait_s:g} s" if wait_s else "None."})
    out.declared({"settling": "Temporary states", "attendance": "Staff present"})


def _with_own_counts(source: ScenarioSource, number: int) -> dict[str, VisitPlan]:
    """As `AsRun.visit`, with a further entry for each system that has counts of its own."""
    found = {}
    for under, visit in source.as_run.visit(number).items():
        found[under] = visit
        found |= {f"{under}, on {n}": visit.on(n) for n in visit.systems if source.may_see(n)}
    return found


def _days(visit: VisitPlan) -> str:
    last = visit.latest_day
    return f"{visit.earliest_day} or more" if last is None else f"{visit.earliest_day} to {last}"


def _trials(source: ScenarioSource, kinds: list[str]) -> Iterator[str]:
    procedure = source.plan.procedure
    if source.verifying:
        yield (
            "In an impostor transaction the subject presents as usual, against someone else's "
            "reference. The station picks that target, preferring new pairs and then an even "
            "spread, and mixes these with the genuine transactions at random."
        )
    if any(trial.uses_targets_words for trial in kinds_asked_for(source.plan)):
        yield (
            "On voice systems, an informed impostor is shown the target's words, a trained one "
            "first hears the target's recordings, and in a replay the station plays a recording. "
            "These come last, are not blind, and are never pooled with zero-effort impostors."
        )
    for name, system in source.planned.items():
        if system.mode == "open_set":
            yield (
                f"On {name}, {percent(system.identification.outsiders)} of the crew is kept out of "
                "the gallery. All their searches are non-mated, and all of the others' are mated."
            )
        elif system.mode == "closed_set":
            yield f"On {name}, everyone enrols, and each genuine transaction searches the gallery."
    yield from blinding.statements(source)
    yield from _unparted(source)
    yield (
        "A wrong presentation, such as the wrong finger, "
        + (
            "counts in the results."
            if procedure.wrong_presentation == "counts"
            else "voids the transaction."
        )
    )


def _unparted(source: ScenarioSource) -> Iterator[str]:
    """Where one presentation was not parted from the next."""
    pose = "to move away between presentations, so several may show one pose."
    for name, system in source.planned.items():
        versions = source.run.filter(system=name)["plan_version"].unique().sort()
        off = [
            v for v in versions if not source.frames.plans[v].systems[name].separate_presentations
        ]
        if 0 < len(off) < len(versions) or (off and system.separate_presentations):
            under = f"version{'s' if len(off) > 1 else ''} {cells.listed(map(str, off))}"
            yield f"On {name}, under plan {under}, the subject was not asked {pose}"
        elif off or not (len(versions) or system.separate_presentations):
            yield f"On {name}, the subject is not asked {pose}"
        early = source.run_in_format_1.filter(system=name)["visit_id"].n_unique()
        if early and not system.keyed:
            yield (
                f"On {name}, an earlier Muster ran {counted(early, 'visit')}. It did not wait for "
                f"the subject {pose}"
            )


def _consent(plan: Plan) -> str:
    rule = plan.consent
    signed = {
        "none": "No signature is required.",
        "screen": "It is signed on the subject's screen, or on paper before a witness.",
        "paper": "It is signed on paper before a witness.",
    }[rule.signature]
    below = "a guardian answers" if rule.minors == "guardian" else "the visit is refused"
    age = f"Below the age of {rule.age}, {below}." if rule.age else "Age is not checked."
    return f"{signed} {age}"


def _identity(out: Writer, source: ScenarioSource) -> None:
    out.heading("Registration and identity")
    plan = source.plan
    check = "the badge and the subject's PIN" if plan.crew.pin else "the badge"
    check += ", and shows any photograph that they agreed to" if plan.crew.photograph else ""
    names = [out.name("field", name) for name in plan.crew.fields]
    fields = cells.listed(map(words, names)) or "none"
    version = out.name("version", plan.consent.version)
    out.facts(
        {
            "Registration": "An operator registers each subject, or imports a roster. The station "
            "warns of a name, contact or roster number that it has seen before. Consent is asked "
            "for each modality, and no device is used without it.",
            "Consent": _consent(plan),
            "Identifiers": "Each subject has a pseudonym with a check letter, which is their badge "
            f"number. Check-in needs {check}, so identity never rests on a system under test.",
            "Claims of identity": "The station chooses the claim and stores it apart from the true "
            "identity. A system gets only an opaque handle, and in a search no claim at all.",
            "Personal data": f"With the results: {fields}; consent; familiarity with each device. "
            "In the vault: any name, contact details, roster number, PIN, signature, "
            "photograph and notes, the references, and the samples that are kept.",
            **source.texts(f"Consent text {version}", plan.consent.text),
        }
    )
    out.shown("registration")
    out.shown("identifiers")
    out.quoted("personal_data", names != list(plan.crew.fields))
    out.declared({"distinct_people": "Check for duplicates"})


def _training(out: Writer, source: ScenarioSource) -> None:
    out.heading("Briefing and training")
    for under, text in source.as_run.variants(lambda p: p.procedure.briefing, "briefing").items():
        out.facts(source.texts(f"Briefing{under}", text))
        out.quoted("briefing", bool(text))
        out.written("briefing", f"procedure.briefing{under}", text)
    trained = False
    for name, system in source.planned.items():
        for under, training in source.variants(name, "training", lambda s: s.training).items():
            # Who wrote a script may be declared afterwards.
            origin = (
                system.training if system.training.script == training.script else training
            ).origin
            if training.script:
                label = f"Training on {name}, by the {origin}{under}"
                out.facts(source.texts(label, training.script, of_system=True))
            out.written("training", f"{name}'s training.script{under}", training.script)
            out.written(
                "training_origin", f"{name}'s training.origin", origin if training.script else ""
            )
            trained |= bool(training.script or training.practice)
    out.here("training_alike", "training_delay")
    if not trained:
        out.facts({"Training": "None, and no practice."})
        return
    delays = {s.label: s.training_delay_s for s in source.systems}
    out.table(
        "Practice, and the seconds from training to the first transaction",
        ["System", "Practice transactions", *cells.SUMMARY_COLUMNS],
        (
            [s.label, s.plan.training.practice, *cells.summary(delays[s.label])]
            for s in source.systems
        ),
        note="A system's training comes just before its first use. Practice is in no result.",
    )


def _guidance(out: Writer, source: ScenarioSource) -> None:
    out.heading("Guidance")
    out.say("One policy holds for every system. The operator logs any help that goes beyond it.")
    policies = {
        (stage, under): policy
        for stage in ("enrolment", "recognition")
        for under, policy in source.as_run.variants(attrgetter(f"guidance.{stage}"), stage).items()
    }
    for (stage, under), policy in policies.items():
        label = f"Help in {stage}{under}"
        if policy.script:
            when = f"After {counted(policy.after_failures, 'failed presentation')}."
            out.facts({label: when, **source.texts("Wording", policy.script)})
        else:
            out.facts({label: "None."})
        out.written("guidance_policy", f"guidance.{stage}.script{under}", policy.script)
    out.quoted("guidance_policy", any(policy.script for policy in policies.values()))
    out.declared({"guidance": "Match with real use", "discretion": "Operators' discretion"})


def _effort(out: Writer, source: ScenarioSource) -> None:
    out.heading("Limits on effort and time")
    shared = ["Attempts per transaction", "Presentations per attempt"]
    times = ["Presentation (s)", "Attempt (s)", "Transaction (s)"]
    has_levels = any(len(system.levels) > 1 for system in source.planned.values())
    out.table(
        "Limits for enrolment",
        ["System", "Samples needed", "Transactions", *shared, *times],
        (
            [name + under, effort.samples, effort.transactions, *_limits(effort)]
            for name in source.planned
            for under, effort in source.variants(name, "enrolment", lambda s: s.enrolment).items()
        ),
        note="Counts and times are maximums. The minimum is one transaction of one attempt that "
        "gives the samples needed."
        + (" A voice system needs that many for each of its levels." if has_levels else ""),
    )
    out.table(
        "Limits for recognition",
        ["System", "Minimum attempts", *shared, *times],
        (
            [name + under, effort.least_attempts, *_limits(effort)]
            for name in source.planned
            for under, effort in source.variants(
                name, "recognition", lambda s: s.recognition
            ).items()
        ),
        note="The other counts and times are maximums. Where a time has a minimum, the station "
        "waits for it, outside any measured time.",
    )
    out.here("effort", "effort_alike")
    out.declared({"effort_limits": "Reason for these limits"})


def _limits(effort: Effort) -> list[Value]:
    def span(limit: Duration) -> str:
        return f"{limit.least:g} to {limit.most:g}" if limit.least else f"{limit.most:g}"

    spans = map(span, (effort.presentation_s, effort.attempt_s, effort.transaction_s))
    return [effort.attempts_per_transaction, effort.presentations_per_attempt, *spans]


def _amendments(out: Writer, source: ScenarioSource) -> None:
    out.heading("Amendments and interventions")
    rows: list[list[Value]] = []
    for old, new in pairwise(source.snapshot.plans.all()):
        reason = source.reasons.get(new.plan_version, "The reason is in the study's vault")
        why = cells.WITHHELD if source.supplier else f"{reason} ({new.author})"
        rows.append(
            [str(new.plan_version), cells.day(new.at), why, _changes(source, old.plan, new.plan)]
        )
    columns = ["Version", "Date", "Reason and author", "Keys changed"]
    if not out.table("Amendments to the plan", columns, rows, "llww"):
        out.say("The plan has not been amended.")
    out.quoted("amendments", bool(rows))
    edits = list(_plug_in_edits(out, source))
    done = source.events.filter(kind="intervention").select("time", "detail", "system").rows()
    if source.supplier:
        done = [(time, source.supplier.detail(who), system) for time, who, system in done]
    if not out.table(
        "Interventions in a system or the set-up",
        ["Date", "By the", "System"],
        ([cells.day(time), who, system or "none in particular"] for time, who, system in done),
        "llw",
        "What was done is a note in the vault. Section 2 has the tester's account for each system.",
    ):
        logged = "No intervention by a supplier or the lab was logged"
        out.say(f"{logged}, but the station found these changes." if edits else f"{logged}.")
    out.table(
        "Plug-ins that were changed during the study",
        ["Date", "System", "Plug-in", "Digest before", "Digest after", "Station"],
        edits,
        "llllll",
        "The date is that on which an operator accepted the change. Each starts a new period.",
    )
    out.bullets(_late_digests(source))


def _plug_in_edits(out: Writer, source: ScenarioSource) -> Iterator[list[Value]]:
    known: dict[tuple[str, str, str], str] = {}
    records = source.used_equipment.select("at", "device", "station").rows()
    digests = with_digests(source.used_equipment)
    for (at, system, station), parts in zip(records, digests, strict=True):
        for role, identity in parts.items():
            if (now := str(identity.get("digest", ""))) and source.may_see(system):
                if (was := known.get((system, station, role), now)) != now:
                    yield [cells.day(at), system, role, was, now, out.name("station", station)]
                known[system, station, role] = now


def _late_digests(source: ScenarioSource) -> Iterator[str]:
    """Format 1 recorded no digests, so the report cannot vouch for a plug-in in that time."""
    for name in source.planned:
        early = source.run_in_format_1.filter(system=name)
        plans = [source.frames.plans[version] for version in early["plan_version"].unique()]
        if any(d.is_plug_in for plan in plans for d in plan.systems[name].drivers.values()):
            records = source.used_equipment.filter(device=name).select("at", "parts").rows()
            dates = [at for at, parts in records if '"digest":' in parts]
            known = f"known only from {cells.day(min(dates))}" if dates else "not known"
            yield (
                f"The digest of the plug-ins of {name} is {known}. An earlier Muster, which "
                f"recorded none, ran {counted(early.height, 'transaction')}, so an edit in that "
                "time or before the first digest may have gone unnoticed."
            )


def _changes(source: ScenarioSource, old: Plan, new: Plan) -> str:
    def settings(plan: Plan) -> Any:
        supplier = source.supplier
        return supplier_plan.to_compare(supplier, plan) if supplier else plan.model_dump()

    keys = list(_changed_keys(settings(old), settings(new)))
    more = [f"and {len(keys) - _MOST_CHANGES} more"] if len(keys) > _MOST_CHANGES else []
    return "\n".join(keys[:_MOST_CHANGES] + more) or "None that bears on this system"


def _changed_keys(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for location, was, now in differences(old, new):
        key, numbers = ".".join(map(str, location)), {type(was), type(now)} <= {int, float}
        yield f"{key}: {was:.12g} to {now:.12g}" if numbers else key
