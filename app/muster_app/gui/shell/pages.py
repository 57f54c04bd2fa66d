"""The sidebar's pages, in order. Each is imported and built when it is first shown."""

import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Entry:
    title: str
    icon: str
    factory: str
    """As "module:name" under muster_app.gui.pages. It is called with the Workspace."""
    during_visit: bool = True
    """Whether the page may be opened while a visit is running."""


def load(factory: str) -> Any:
    return pkgutil.resolve_name(f"muster_app.gui.pages.{factory}")


PAGES: tuple[Entry, ...] = (
    Entry("Desk", "desk", "desk.page:DeskPage"),
    Entry("Crew", "crew", "crew.page:CrewPage", during_visit=False),
    Entry("Results", "results", "results.page:ResultsPage"),
    Entry("Offline", "offline", "offline.page:OfflinePage", during_visit=False),
    Entry("Plan", "plan", "plan.plan_page:PlanPage", during_visit=False),
    Entry("Equipment", "equipment", "equipment:EquipmentPage"),
    Entry("Data", "data", "data.page:DataPage", during_visit=False),
)

SERVICES: tuple[str, ...] = (
    "results.reminder:Reminder",
    "data.keeper:Keeper",
)
"""Factories, named like a page's, of what runs unseen while a study is open. Each is called with
the Workspace once the window is up, and should give a QObject whose parent is the Workspace."""
