"""All that a host and a post can say to each other: typed MessagePack, and nothing that runs."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from muster_station.errors import (
    BadSetting,
    EquipmentFault,
    Exhausted,
    MusterError,
    SystemFailure,
)
from muster_station.plan.systems import DriverPlan, SystemPlan
from muster_station.plan.values import Range, Section
from muster_station.ports import Answer, PlugInIdentity, Quantity, Request, Sample, StandIn
from muster_station.protocol.decision import Method
from muster_station.runner.attending.views import ConsoleView, Intent, Reply, SubjectView
from muster_station.runner.room import Condition

VERSION = f"Muster {version('muster-station')}, link 1"
MOST_BYTES = 64 * 2**20
MOST_BYTES_UNPAIRED = 2048

Short = Annotated[str, Meta(max_length=200)]
Nonce = Annotated[bytes, Meta(min_length=32, max_length=32)]
Stamp = Annotated[float, Meta(ge=-1e12, le=1e12)]


class BadMessage(MusterError):
    pass


class Message(msgspec.Struct, tag=True, frozen=True, kw_only=True):
    id: int = 0
    """If it is not 0, the sender waits for a `Done` with this id."""


# Before a post is let in. `Hello` and `Refused` must stay as they are in every version.
class Hello(Message, frozen=True):
    version: Short
    token: Short = ""
    commitment: Nonce | None = None
    """To be paired: the digest of the nonce that the post will reveal."""


class Refused(Message, frozen=True):
    reason: Annotated[str, Meta(max_length=500)]


class Reveal(Message, frozen=True):
    nonce: Nonce


class Confirmed(Message, frozen=True):
    pass


class Paired(Message, frozen=True):
    token: Short


class Ready(Message, frozen=True):
    computer: dict[
        Literal["os", "processor", "cores", "python", "memory_gib"], Short | int | Stamp | None
    ]


class Welcome(Message, frozen=True):
    post: Short


# From either end.
class Failure(msgspec.Struct, frozen=True):
    kind: Literal["system", "setting", "exhausted", "equipment", "refusal"]
    message: str
    hung: bool = False
    log: str = ""

    @classmethod
    def of(cls, error: MusterError) -> "Failure":
        kind = next(name for name, known in _ERRORS.items() if isinstance(error, known))
        return cls(kind, str(error), getattr(error, "hung", False), getattr(error, "log", ""))

    def as_system_failure(self) -> SystemFailure:
        return SystemFailure(self.message, hung=self.hung, log=self.log)

    def as_error(self) -> MusterError:
        is_systems = self.kind == "system"
        return self.as_system_failure() if is_systems else _ERRORS[self.kind](self.message)


_ERRORS: dict[Any, type[MusterError]] = {
    "system": SystemFailure,
    "setting": BadSetting,
    "exhausted": Exhausted,
    "equipment": EquipmentFault,
    "refusal": MusterError,
}


class Done(Message, frozen=True):
    at_s: Stamp
    """When the work ended, by the monotonic clock of the end that did it."""
    value: msgspec.Raw
    failure: Failure | None = None
    skipped_s: Annotated[float, Meta(ge=0, le=1e7)] = 0.0
    """The delays that an unattended rehearsal left out."""


class Beat(Message, frozen=True):
    """It shows that the link is alive. With an id, its `Done` follows all earlier messages."""


# From the host, to the screens. A stay is one subject's time at the post.
class Setting(Message, frozen=True):
    is_rehearsal: bool
    plug_ins: tuple[DriverPlan, ...]
    by_hand: tuple[Quantity, ...]


class Words(Message, frozen=True):
    language: str
    phrases: dict[str, str]
    pictures: dict[str, bytes]


class Begin(Message, frozen=True):
    stay: int
    subject: str
    visit: tuple[int, int]


class Show(Message, frozen=True):
    view: int
    console: ConsoleView
    subject: SubjectView


class End(Message, frozen=True):
    ending: str
    error: str = ""


class Room(Message, frozen=True):
    conditions: tuple[Condition, ...]
    faults: dict[str, str]


# From the host, to the devices. The rig is the one that was opened last.
class OpenRig(Message, frozen=True):
    name: str
    system: SystemPlan


class Opened(msgspec.Struct, frozen=True):
    parts: dict[Short, PlugInIdentity]
    corpus_people: list[str] | None


class Signal(Message, frozen=True):
    signal: Literal["arm", "cancel"]


class Take(Message, frozen=True):
    method: Method
    request: Request
    stand_in: StandIn | None
    prompt: Show | None
    """It comes along, so that the network puts no gap between the prompt and the capture."""


class Taken(msgspec.Struct, frozen=True):
    answer: Answer
    failure: Failure | None
    incidents: list[Failure]
    log: str


class AskRig(Message, frozen=True):
    call: Literal["is_parted", "forget", "close"]
    handle: str = ""


class AskMonitor(Message, frozen=True):
    call: Literal["open", "close", "decisions", "enrolments"]
    name: str
    system: SystemPlan
    handset: str


class AskSensor(Message, frozen=True):
    call: Literal["open", "close", "read"]
    name: str
    driver: DriverPlan


class HearDigits(Message, frozen=True):
    sample: Sample
    count: int


class Play(Message, frozen=True):
    speaker: DriverPlan
    sample: Sample


# From a post. None of these names anything that the host would send back.
class Scan(Message, frozen=True):
    badge: Short
    operator: Short


class Presenting(Message, frozen=True):
    """The device has seen a presentation begin."""


class Answered(Message, frozen=True):
    stay: int
    question: int
    reply: Reply


class Pressed(Message, frozen=True):
    stay: int
    view: int
    intent: Intent


class PauseForVoid(Message, frozen=True):
    stay: int
    at_s: Stamp


class KeyIn(Message, frozen=True):
    values: dict[Quantity, float]


ToScreens = Setting | Words | Begin | Show | End | Room
ToDevices = OpenRig | Signal | Take | AskRig | AskMonitor | AskSensor | HearDigits | Play
ToHost = Scan | Presenting | Answered | Pressed | PauseForVoid | KeyIn
_NOT_FOR_POSTS = {"declarations", "training", "picture"}


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_as_table)


def decode(data: bytes | str | msgspec.Raw, expected: Any) -> Any:
    try:
        return msgspec.msgpack.decode(data, type=expected, dec_hook=_from_table)  # type: ignore[arg-type]
    except (ValueError, TypeError, RecursionError, OverflowError) as error:
        raise BadMessage(f"A message could not be read: {str(error)[:200]}") from error


def _as_table(value: object) -> object:
    if not isinstance(value, Section):
        raise NotImplementedError(type(value).__name__)
    return value.model_dump(mode="json", exclude_unset=True, exclude=_NOT_FOR_POSTS)


def _from_table(expected: type, table: object) -> object:
    if expected not in (SystemPlan, DriverPlan, Range):
        raise NotImplementedError(expected.__name__)
    assert issubclass(expected, Section)
    # By way of JSON, since the plan's model expects only texts as keys.
    return expected.model_validate(msgspec.json.decode(msgspec.json.encode(table)))
