"""Faults and warnings in a plan that parses, for `muster check` and the plan editor."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from muster_analysis.report import checklist
from muster_app.operations.checks import claim_advice, design_advice, profile_advice
from muster_drivers import catalogue, suitability
from muster_drivers.process import trust
from muster_station.plan import wording
from muster_station.plan.checks import consistency, idle_keys
from muster_station.plan.checks.faults import Fault, Location, suggest
from muster_station.plan.model import Plan
from muster_station.plan.templates import consent_fault
from muster_station.protocol import visit_length


def faults(plan: Plan, folder: Path) -> list[Fault]:
    """Drivers that do not suit their system, and things that the plan names but do not exist."""
    return [
        *_unknown_drivers(plan),
        *suitability.faults(plan.systems),
        *_missing_pictures(plan, folder),
        *_missing_files(plan, folder),
        *_unknown_words(plan, folder),
        *profile_advice.faults(plan, folder),
    ]


def warnings(plan: Plan, folder: Path) -> list[Fault]:
    """What is allowed, but is probably not meant."""
    found = [*consistency.warnings(plan), *idle_keys.warnings(plan), *visit_length.warnings(plan)]
    found += design_advice.warnings(plan)
    found += [*suitability.warnings(plan.systems), *_unwatched_files(plan, folder)]
    for language in wording.languages(folder):
        if lacking := wording.untranslated(plan, folder, language):
            message = f"{language}.toml lacks {len(lacking)} key(s), such as '{lacking[0]}'."
            found.append(Fault((), f"{message} Subjects will read those phrases in English."))
    found += profile_advice.warnings(plan, folder)
    if plan.claims:
        found += claim_advice.warnings(plan)
    if plan.stand_ins:
        message = f"Only a rehearsal can run this plan: {plan.stand_ins[0]} is not a real device."
        found.append(Fault((), message))
    elif unfinished := consent_fault(plan):
        message = f"{unfinished} Put your lab's approved text here, in each language."
        found.append(Fault(("consent", "text"), message))
    return found


def undeclared(plan: Plan, folder: Path) -> list[Fault]:
    """The declarations that the report still needs, each with its question and clauses."""
    return checklist.undeclared(plan, folder, checklist.rows(*checklist.SCENARIO))


def role_at(location: Location) -> catalogue.Role:
    """The role of the driver at this key of a plan."""
    if location[0] == "environment":
        return "sensor"
    return "player" if location[-1] == "speaker" else cast(catalogue.Role, location[-1])


def _unknown_drivers(plan: Plan) -> Iterator[Fault]:
    for key, driver in plan.drivers.items():
        role = role_at(key)
        if driver.driver and catalogue.find(role, driver.driver) is None:
            known = catalogue.names(role)
            mend = suggest(driver.driver, known) if known else "Use 'python' or 'command'."
            yield Fault((*key, "driver"), f"There is no {role} '{driver.driver}'. {mend}")


def _missing_pictures(plan: Plan, folder: Path) -> Iterator[Fault]:
    for name, system in plan.systems.items():
        if system.picture and not (folder / system.picture).is_file():
            message = f"There is no file {folder / system.picture}. Put it there."
            yield Fault(("systems", name, "picture"), message)


def _missing_files(plan: Plan, folder: Path) -> Iterator[Fault]:
    for key, driver in plan.drivers.items():
        for name in driver.files:
            if not os.path.isfile(folder / name):  # noqa: PTH113
                message = f"There is no file {folder / name}. Of a folder, list each file."
                yield Fault((*key, "files"), message)


def _unwatched_files(plan: Plan, folder: Path) -> Iterator[Fault]:
    for key, driver in plan.drivers.items():
        for name in trust.unwatched(driver, folder) if driver.is_plug_in else ():
            yield Fault(
                (*key, "settings"),
                f"An edit of {name} would go unnoticed. If the plug-in reads it, list it in the "
                "plug-in's 'files'. Leave out a file that it writes, such as a log.",
            )


def _unknown_words(plan: Plan, folder: Path) -> Iterator[Fault]:
    languages, keys = wording.languages(folder), wording.keys()
    if plan.crew.language not in languages:
        message = f"There is no such translation. {suggest(plan.crew.language, languages)}"
        yield Fault(("crew", "language"), message)
    for language, words in plan.wording.items():
        if language not in languages:
            message = f"There is no such translation. {suggest(language, languages)}"
            yield Fault(("wording", language), message)
        for key in words.keys() - keys:
            yield Fault(("wording", language, key), f"There is no such key. {suggest(key, keys)}")
