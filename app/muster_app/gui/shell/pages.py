"""The sidebar's pages in order, and the window's one lazy boundary, `load`."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from muster_station.crew.staff import Action

FLOOR = "Floor"
"""It is listed only if the plan has posts."""
STAFF = "Staff"


@dataclass(frozen=True)
class PageEntry:
    title: str
    icon: str
    factory: str
    """As `load` takes it. It is called with the Workspace."""
    during_visit: bool = True
    """Whether the page may be opened while a visit is running."""
    beside_posts: bool = False
    """If not: whether it may yet be opened while posts can take subjects."""
    needs: "Action | None" = None
    """It is closed to whoever may not do this."""


def load(name: str) -> Any:
    """Import "module:name" from muster_app when it is first needed, so the window opens quickly."""
    return pkgutil.resolve_name(f"muster_app.{name}")


PAGES: tuple[PageEntry, ...] = (
    PageEntry("Desk", "desk", "gui.pages.desk.page:DeskPage"),
    PageEntry("Crew", "crew", "gui.pages.crew.page:CrewPage"),
    PageEntry("Results", "results", "gui.pages.results.page:ResultsPage"),
    PageEntry(
        "Offline",
        "offline",
        "gui.pages.offline.page:OfflinePage",
        during_visit=False,
        needs="results",
    ),
    PageEntry(
        "Review", "review", "gui.pages.review.page:ReviewPage", during_visit=False, needs="review"
    ),
    PageEntry(
        "Plan", "plan", "gui.pages.plan.plan_page:PlanPage", during_visit=False, needs="amend"
    ),
    PageEntry("Equipment", "equipment", "gui.pages.equipment:EquipmentPage"),
    PageEntry("Data", "data", "gui.pages.data.page:DataPage", during_visit=False),
    PageEntry(
        "Attacks",
        "attacks",
        "gui.pages.attacks.page:AttacksPage",
        during_visit=False,
        beside_posts=True,
    ),
    PageEntry(FLOOR, "floor", "gui.pages.floor.page:FloorPage"),
    PageEntry(STAFF, "person", "gui.pages.staff:StaffPage"),
)
