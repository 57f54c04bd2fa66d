"""The steps of a comparison in their order, and the plan that they make together."""

from collections.abc import Callable
from pathlib import Path

from muster_app.gui.pages.plan.outline import worded
from muster_app.gui.start.comparison.attacks import AttacksStep
from muster_app.gui.start.comparison.conditions import ConditionsStep
from muster_app.gui.start.comparison.step import Step, refusal
from muster_app.gui.start.comparison.systems import Found, SystemsStep
from muster_app.gui.start.comparison.visits import VisitsStep
from muster_app.gui.widgets.tasks import Tasks
from muster_app.operations import comparison
from muster_app.operations.checks import advice
from muster_station.plan.checks.faults import Fault, PlanError
from muster_station.plan.load import parse_plan
from muster_station.protocol import visit_length

NAME = "comparison"
ABOUT = "Your own systems side by side: closed devices, phones, readers or plug-ins."


class Builder:
    def __init__(self, tasks: Tasks, found: Callable[[], Found | None]) -> None:
        self.systems = SystemsStep(tasks, found)
        self.conditions = ConditionsStep(self._modalities)
        self.attacks = AttacksStep(self._modalities)
        self.visits = VisitsStep(tasks, self.parts)
        self.steps: list[Step] = [self.systems, self.conditions, self.visits, self.attacks]
        """A further step is one more entry here."""

    def parts(self) -> list[comparison.Part]:
        """In the order of the templates, which begin with the visits."""
        others = (step for step in self.steps if step is not self.visits)
        return [step.part() for step in (self.visits, *others)]

    @property
    def matchers(self) -> set[str]:
        drivers = (system.values.get("matcher") or {} for system in self.systems.entries.values())
        return {driver.get("driver", "") for driver in drivers}

    def _modalities(self) -> dict[str, str]:
        return {name: system.values["modality"] for name, system in self.systems.entries.items()}


def check(parts: list[comparison.Part], folder: Path, keys: tuple[str, ...] = ()) -> str:
    """The plan's text. It is refused for a fault in these tables, or with none named in any."""
    text = comparison.plan_text(parts)
    try:
        faults: list[Fault] = advice.faults(parse_plan(text), folder)
    except PlanError as error:
        faults = list(error.faults)
    if own := [f for f in faults if not keys or set(f.location[:1]) <= set(keys)]:
        raise refusal(own)
    return text


def outlook(parts: list[comparison.Part], folder: Path) -> tuple[str, list[str]]:
    """How long the visits take, and what is probably not meant. Consent comes later."""
    plan = parse_plan(check(parts, folder))
    doubts = (f for f in advice.warnings(plan, folder) if f.location[:1] != ("consent",))
    return visit_length.in_words(plan), list(map(worded, doubts))
