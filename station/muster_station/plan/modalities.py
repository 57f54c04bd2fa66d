"""The table of modalities.

A new one is a row here, with its picture `pictures/NAME.svg` and the phrases `NAME` and
`prompt_NAME` in each translation.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

Media = Literal["image", "audio"]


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
    is_mirrored: bool = False
    """The subject sees the live picture, with a guide for the head."""

    @property
    def prompt(self) -> str:
        """The key of its prompt in the translations."""
        return f"prompt_{self.name}"


_HAND = ("finger", "thumb", "index", "hand")

MODALITIES = {
    row.name: row
    for row in (
        Modality("fingerprint", "image", "finger", _HAND, has_scale=True),
        Modality("face", "image", body_words=("face", "eye"), is_mirrored=True),
        Modality("voice", "audio", body_words=("voice",), has_words=True),
        Modality("iris", "image", body_words=("iris", "eye")),
        Modality("palm", "image", "hand", (*_HAND, "palm")),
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
