"""The table of modalities.

A new one is a row here, with its picture `pictures/NAME.svg` and the phrases `NAME` and
`prompt_NAME` in each translation. A new `Parting` needs its phrase there too.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

Media = Literal["image", "audio"]


@dataclass(frozen=True)
class Parting:
    """How one presentation is parted from the next."""

    prompt: str
    """The key, in the translations, of what the subject is asked to do."""
    awaited: str
    """What the console says that it waits for."""
    confirmed: str
    """The label of the key by which the operator says that it has happened."""
    is_automatic: bool = False
    """A presentation that was finished cannot be held, so only an unfinished one is waited out."""


_LIFT = Parting("lift", "Wait for the finger to lift", "The finger is off")
_LOOK_AWAY = Parting("look_away", "Wait for the subject to look away", "They have looked away")
_STEP_BACK = Parting("step_back", "Wait for the subject to step back", "They have stepped back")
_WITHDRAW = Parting("hand_away", "Wait for the hand to be taken away", "The hand is away")
_SILENCE = Parting("stay_silent", "Wait for silence", "It is quiet", is_automatic=True)


@dataclass(frozen=True)
class Modality:
    name: str
    media: Media | None
    """What its samples are. None if they may be either."""
    characteristic: str = ""
    """What the prompt asks for when the plan names no characteristic."""
    body_words: tuple[str, ...] = ()
    """English words for what it senses, by which a characteristic is known to be its own."""
    has_words: bool = False
    """The subject speaks given words, so the system's `voice` section applies."""
    has_scale: bool = False
    """Matchers measure distances in its images, so they need the resolution."""
    has_instances: bool = False
    """A person has several, such as fingers, and so may present the wrong one."""
    is_mirrored: bool = False
    """The subject sees the live picture, with a guide for the head."""
    parting: Parting = _STEP_BACK

    @property
    def prompt(self) -> str:
        """The key of its prompt in the translations."""
        return f"prompt_{self.name}"


_HAND = ("finger", "thumb", "index", "hand")

MODALITIES = {
    row.name: row
    for row in (
        Modality(
            "fingerprint",
            "image",
            "finger",
            _HAND,
            has_scale=True,
            has_instances=True,
            parting=_LIFT,
        ),
        Modality("face", "image", body_words=("face", "eye"), is_mirrored=True, parting=_LOOK_AWAY),
        Modality("voice", "audio", body_words=("voice",), has_words=True, parting=_SILENCE),
        Modality("iris", "image", body_words=("iris", "eye"), has_instances=True),
        Modality("palm", "image", "hand", (*_HAND, "palm"), has_instances=True, parting=_WITHDRAW),
        Modality("other", None),
    )
}

if TYPE_CHECKING:
    ModalityName = str
else:  # The plan offers the table's names as its choices, which mypy cannot follow.
    ModalityName = Literal[*MODALITIES]


def modality_named(name: str) -> Modality:
    """An unknown name gives "other": a view may have none, and a draft plan a mistyped one."""
    return MODALITIES.get(name, MODALITIES["other"])
