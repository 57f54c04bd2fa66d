"""What passes between the runner and whoever attends it: views out, replies and intents in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from muster_station.crew.consent import Ink
from muster_station.desk.trial_names import Tone
from muster_station.plan.conditions import Levels
from muster_station.plan.values import Range
from muster_station.ports import Quantity
from muster_station.protocol.reading import Page
from muster_station.store.records.events import EVENT_KINDS, EventKind

Topic = Literal[
    "age",
    "name",
    "consent_form",
    "consent",
    "signature",
    "briefing",
    "acclimatization",
    "condition",
    "set_up",
    "room",
    "turn",
    "presenter",
    "training",
    "parting",
    "failed_to_enrol",
    "keyed_presentation",
    "keyed_outcome",
    "keyed_entry",
    "keyed_forget",
    "wipe",
    "words",
    "rating",
    "paused",
    "undo",
    "fault",
    "failing",
    "changed",
    "storage",
    "clock",
]
IntentKind = Literal[
    "trigger",
    "guidance",
    "extra_guidance",
    "wrong_presentation",
    "not_detected",
    "note",
    "read_aloud",
    "condition",
    "shared_display",
    "display",
    "pause",
    "void",
    "undo",
    "level",
    "leave",
    "stop",
]
"""`leave`: the subject goes, and the rest is not run. `stop`: the visit can be resumed later."""


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    key: str = "Space"
    """The key that picks it, as Qt spells it. "Space" marks the obvious next action.
    With none, only the subject can pick it."""


@dataclass(frozen=True)
class Display:
    """How the subject has asked their screen to look. It is kept for their later visits."""

    large_type: bool = False
    high_contrast: bool = False

    @classmethod
    def of(cls, status: Mapping[str, object]) -> "Display":
        return cls(bool(status.get("large_type")), bool(status.get("high_contrast")))


@dataclass(frozen=True)
class Question:
    topic: Topic
    title: str
    detail: str = ""
    choices: tuple[Choice, ...] = ()
    entry: str = ""
    """If set, the label of a line to type in. Its text goes with the reply."""
    wait_s: float | None = None
    """If set, the runner goes on by itself after this long."""
    number: int = 0
    """Replies name it, so a late or second reply cannot answer the next question."""
    is_approved: bool = False
    """It asks to accept only edits of plug-ins, which the user has approved already."""


@dataclass(frozen=True)
class Reply:
    choice: str
    text: str = ""
    by_subject: bool = False
    """It was given on the subject's screen, and not keyed in at the console."""
    ink: Ink = ()
    at_s: float | None = field(default=None, compare=False)
    """When the key was pressed, by a post's own monotonic clock."""


@dataclass(frozen=True)
class Intent:
    """Something that the operator does unasked."""

    kind: IntentKind
    reason: str = ""
    """For a void, one of the listed reasons. For a wrong level, its condition."""
    text: str = ""
    """A note. It goes to the vault."""
    transaction_id: str | None = None
    """For a void; by default, that of the latest presentation. A post's late key names its own."""
    level: str = ""
    """For a wrong level, the real one."""
    display: Display | None = None
    at_s: float | None = field(default=None, compare=False)
    """As in `Reply`."""

    @property
    def event_kind(self) -> EventKind:
        """The kind of event that records it. Where there is none, its text is kept as a note."""
        return next((kind for kind in EVENT_KINDS if kind == self.kind), "note")


@dataclass(frozen=True)
class SystemProgress:
    name: str
    modality: str
    state: Literal["waiting", "current", "done", "barred", "not_run"]
    done: int
    total: int


@dataclass(frozen=True)
class StepView:
    """The presentation being taken. Each pair is a count and its limit."""

    transaction_id: str
    trial: str
    """Such as "Enrolment" or, where the plan lets the operator know, "Impostor, as S0042W"."""
    transaction: tuple[int, int]
    attempt: tuple[int, int]
    presentation: tuple[int, int]
    level: tuple[int, int]
    samples: tuple[int, int] | None
    """In enrolment, the usable samples so far and those needed."""
    timeout_s: float
    guidance: str = ""
    """The script, once the policy calls for it."""
    by_key: bool = False
    """The device captures only on the operator's key."""
    replay: bool = False
    """The loudspeaker presents, and not the subject."""


@dataclass(frozen=True)
class ConsoleView:
    subject: str
    visit: tuple[int, int]
    """Its number, which is 0 in a session of attacks, and how many are planned."""
    systems: tuple[SystemProgress, ...] = ()
    """In the order in which they run."""
    system: str | None = None
    title: str = ""
    detail: str = ""
    step: StepView | None = None
    question: Question | None = None
    outcome: str = ""
    """What became of the latest presentation or transaction, as far as the plan lets it show."""
    tone: Tone = "neutral"
    warning: str = ""
    """What is doubtful about the latest presentation."""
    levels: Levels = ()
    """Those of the plan's conditions that are set now."""
    limits: tuple[tuple[Quantity, Range], ...] = ()
    """The room's limits under these levels, or under those being set."""
    noted: Levels = ()
    """The levels that the operator noted for this visit."""
    conditions: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each condition, planned or noted, with the levels that it can be corrected to."""


@dataclass(frozen=True)
class SubjectView:
    """Never holds a score, a claimed identity or a trial type."""

    cue: Literal["wait", "read", "ask", "present", "part", "listen", "result", "sign", "pin"]
    heading: str
    text: str = ""
    words: str = ""
    """What to say."""
    modality: str = ""
    picture: str = ""
    """The plan's own picture, relative to the study's folder."""
    countdown_s: float | None = None
    tone: Tone = "neutral"
    choices: tuple[Choice, ...] = ()
    """The subject's own answers to the console's question, in the subject's language."""
    language: str = "en"
    sound: bool = False
    page: Page = ()
    """A page of a long text. `text` then has its number."""
    part: str = ""
    """Which of the visit's devices this is, in words."""
    progress: int | None = None
    """The percentage of the visit that is done."""
    display: Display = Display()


@dataclass(frozen=True)
class Voidable:
    """Enough to name a transaction. Its kind and its outcome may be hidden from the operator."""

    id: str
    system: str
    started_at: str | None


class Attendant(Protocol):
    def show(self, console: ConsoleView, subject: SubjectView) -> None:
        """Called on the runner's thread. Return once the subject can see the view."""
