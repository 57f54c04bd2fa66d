"""A whole plan."""

from datetime import date
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from muster_station.plan.attacks import Attacks
from muster_station.plan.conditions import Condition, Levels, combine, narrowed
from muster_station.plan.crew import Consent, Crew
from muster_station.plan.declarations import StudyDeclarations
from muster_station.plan.posts import DESK, PostPlan
from muster_station.plan.profiles import ProfileChoice
from muster_station.plan.systems import DriverPlan, SystemPlan
from muster_station.plan.values import Count, Name, Range, Seconds, Section, Share, Text
from muster_station.ports import Quantity

Day = Annotated[int, Field(ge=0, le=3650)]
Measure = Literal["fte", "fta", "fnmr", "fmr", "frr", "far", "gfrr", "gfar"]


class SystemCounts(Section):
    """One system's own counts in this visit. A count that is left out is the visit's."""

    genuine: Count | None = None
    """Genuine transactions."""
    impostor: Count | None = None
    """Zero-effort impostor transactions."""


class VisitPlan(Section):
    """What each subject does in one visit. The first visit also enrols.

    Counts are per block: a system, under one level of each condition, with one of its instances.
    """

    genuine: Count = 0
    """Genuine transactions."""
    impostor: Count = 0
    """Zero-effort impostor transactions (level 1)."""
    informed: Count = 0
    """Voice only: impostors who are shown the target's words (level 2)."""
    trained: Count = 0
    """Voice only: impostors who first hear the target's recordings (level 3)."""
    replay: Count = 0
    """Voice only: the station plays the target's recording at the microphone (level 4)."""
    other_instance: Count = 0
    """With `instances`: one finger, say, against the subject's own reference of another."""
    earliest_day: Day = 0
    """The first day for this visit, counted from the first visit."""
    latest_day: Day | None = None
    """The last day for this visit. A later one is held, and flagged."""
    systems: dict[Name, SystemCounts] = {}

    @property
    def transactions(self) -> int:
        """In each block, apart from enrolment. Ask it of `on(system)`."""
        imitations = self.informed + self.trained + self.replay
        return self.genuine + self.impostor + imitations + self.other_instance

    def on(self, system: str) -> "VisitPlan":
        """With this system's own counts."""
        own = self.systems.get(system)
        return self.model_copy(update=own.model_dump(exclude_none=True)) if own else self


class Procedure(Section):
    briefing: Text = ""
    """What each subject is told at the first visit (7.1.2.1)."""
    acclimatization_s: Seconds = 0.0
    """The wait between arrival and the first system (7.1.2.5)."""
    hide_trial_type: bool = True
    """The console does not say whether a transaction is genuine or impostor."""
    hide_outcome: bool = False
    """No screen shows accept or reject, and every transaction runs all its attempts."""
    result_s: Annotated[float, Field(ge=0, le=60)] = 1.0
    """How long the end of a transaction stays on the screens. With 0, the subject sees none."""
    wrong_presentation: Literal["counts", "voids"] = "counts"
    """Whether a wrong finger "counts" as user behaviour or "voids" the transaction."""
    satisfaction: bool = False
    """Ask for a rating from 1 to 5 after each system."""
    sounds: bool = False
    """Sound a tone at each prompt and result."""
    conditions: dict[Name, Annotated[tuple[str, ...], Field(min_length=1, max_length=9)]] = {}
    """Choices that the operator records at each visit, such as channel and handset."""


class GuidancePolicy(Section):
    after_failures: Annotated[int, Field(ge=1, le=50)] = 2
    """The script is shown to the operator after this many failed presentations."""
    script: Text = ""
    """What the operator may say. With none, all guidance is beyond policy."""


class Guidance(Section):
    enrolment: GuidancePolicy = Field(default_factory=GuidancePolicy)
    recognition: GuidancePolicy = Field(default_factory=GuidancePolicy)


class Environment(Section):
    interval_s: Annotated[float, Field(ge=0.1, le=86_400)] = 60.0
    """Time between readings."""
    longest_gap_s: Annotated[float, Field(ge=0.1, le=604_800)] | None = None
    """A reading older than this describes no attempt. By default, three intervals."""
    sensors: dict[Name, DriverPlan] = {}
    """The room's sensors, by name."""
    by_hand: tuple[Quantity, ...] = ()
    """Quantities that the operator reads off an instrument and keys in."""
    limits: dict[Quantity, Range] = {}
    """The console warns of a reading outside these."""

    @property
    def fresh_s(self) -> float:
        return self.longest_gap_s or 3 * self.interval_s


class Analysis(Section):
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    """The confidence level of every interval, as a fraction."""
    sides: Literal[1, 2] = 2
    """2 for intervals, 1 for upper bounds."""
    method: Literal["default", "korn-graubard", "variance", "bootstrap", "wilson"] = "default"
    """How a rate's interval is found: "default", "korn-graubard", "variance", "bootstrap" or
    "wilson". The other four are published methods, which miss the true rate more often."""
    barred: Literal["planned", "attended"] | None = None
    """After a failed enrolment, bar the transactions of "attended" visits, or all "planned" ones.
    Left out, it is "attended", but "planned" in a study that Muster 0.1 made."""
    smallest_group: Annotated[int, Field(ge=1)] = 5
    """Smaller groups of people are merged or masked in results and reports."""
    cover_declined: bool = True
    """Where too few declined a field to be shown, mask the smallest real group with them. If not,
    their joint results can be worked out from the total."""
    interim_after: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """Numbers of finished visits at which an interim analysis is due (7.3.7)."""


class Claim(Section):
    """A claim that a rate is below a value."""

    system: str
    """The system's name."""
    measure: Measure
    """The rate."""
    below: Share
    """The value, as a fraction."""
    method: Literal["interval", "sequential"] = "interval"
    """Judge by the "interval", or for FTE, FTA, FRR, GFRR and FAR by the "sequential" test."""
    good: Share | None = None
    """For the sequential test, a lower rate at which the system should pass."""
    alpha: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    """For the sequential test, the risk of rejecting a system whose rate is `good`."""
    beta: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    """For the sequential test, the risk of passing a system whose rate is `below`."""


class Data(Section):
    keep_samples: bool = True
    """Keep samples in the vault, for subjects who agree."""
    backup_folder: str = ""
    """Where a backup goes after each visit."""
    delete_samples_after: date | None = None
    """After this date samples are out of use, and are deleted once a person confirms the date."""


class Plan(Section):
    title: str = "Untitled study"
    """The study's name, on the console and in the report."""
    visits: Annotated[tuple[VisitPlan, ...], Field(min_length=1, max_length=50)]
    systems: Annotated[dict[Name, SystemPlan], Field(min_length=1, max_length=24)]
    posts: Annotated[dict[Name, PostPlan], Field(max_length=24)] = {}
    conditions: Annotated[dict[Name, Condition], Field(max_length=12)] = {}
    combinations: Annotated[tuple[dict[str, str], ...], Field(max_length=100)] = ()
    """Those to run, such as `{ lighting = "dark", mask = "on" }`. Left out, all are crossed."""
    attacks: Attacks = Field(default_factory=Attacks)
    crew: Crew = Field(default_factory=Crew)
    consent: Consent = Field(default_factory=Consent)
    procedure: Procedure = Field(default_factory=Procedure)
    guidance: Guidance = Field(default_factory=Guidance)
    environment: Environment = Field(default_factory=Environment)
    analysis: Analysis = Field(default_factory=Analysis)
    claims: tuple[Claim, ...] = ()
    profile: ProfileChoice = Field(default_factory=ProfileChoice)
    data: Data = Field(default_factory=Data)
    wording: dict[str, dict[str, str]] = {}
    """The plan's own words for the subject's screen, by language and key."""
    declarations: StudyDeclarations = Field(default_factory=StudyDeclarations)
    """What the report says of the study."""

    @cached_property
    def cells(self) -> list[Levels]:
        """The combinations of levels that every subject meets."""
        return combine(self.conditions, self.combinations, "within")

    @cached_property
    def groups(self) -> list[Levels]:
        """The combinations of levels that the crew is divided among."""
        return combine(self.conditions, self.combinations, "between")

    def post_of(self, system: str) -> str | None:
        return next((name for name, post in self.posts.items() if system in post.systems), None)

    def post_of_sensor(self, sensor: str) -> str | None:
        return next((name for name, post in self.posts.items() if sensor in post.sensors), None)

    def conditions_of(self, system: str) -> dict[str, Condition]:
        return {name: one for name, one in self.conditions.items() if one.applies_to(system)}

    def blocks_on(self, system: str) -> int:
        """How many blocks a subject has on the system in one visit, apart from enrolment."""
        cells = narrowed(self.cells, self.conditions_of(system))
        return len(cells) * max(len(self.systems[system].instances), 1)

    @property
    def drivers(self) -> dict[tuple[str, ...], DriverPlan]:
        """Every driver that the plan can start, by its key."""
        found: dict[tuple[str, ...], DriverPlan] = {}
        for name, system in self.systems.items():
            found |= {("systems", name, role): driver for role, driver in system.drivers.items()}
            if system.monitor:
                found["systems", name, "monitor"] = system.monitor
            if system.has_words:
                found["systems", name, "voice", "speaker"] = system.voice.speaker
        sensors = self.environment.sensors
        return found | {("environment", "sensors", name): sensors[name] for name in sensors}

    def drivers_at(self, post: str | None) -> list[DriverPlan]:
        """Those of no post are at the `DESK`. With None, it gives them all."""
        where = {"systems": self.post_of, "sensors": self.post_of_sensor}
        keyed = ((key[key[0] == "environment" :], driver) for key, driver in self.drivers.items())
        return [d for key, d in keyed if post in (None, where[key[0]](key[1]) or DESK)]

    @property
    def stand_ins(self) -> list[str]:
        """The keys of the drivers that only a rehearsal may use."""
        return [".".join(key) for key, driver in self.drivers.items() if driver.stands_in]
