"""What a subject speaks: assigned aliases, never a real name, and random digit challenges."""

from random import Random

_SHADES = "amber azure coral crimson golden hazel indigo ivory olive scarlet silver violet"
_BIRDS = "falcon heron kestrel magpie osprey pelican penguin puffin raven robin sparrow swallow"
_THINGS = "anchor basket candle compass engine ladder lantern mirror piano saddle ticket umbrella"
_PLACES = "bridge canyon castle forest garden harbour island market meadow river station valley"
_VERBS = "carries delivers discovers follows guards paints polishes repairs returns watches"
DIGIT_UTTERANCES = ("id", "digits")


def aliases(chance: Random) -> dict[str, str]:
    """One subject's words for each fixed utterance, long enough to verify a voice on."""
    shade, bird, thing, place, verb = (
        chance.sample(words.split(), 2) for words in (_SHADES, _BIRDS, _THINGS, _PLACES, _VERBS)
    )
    return {
        "id": digits(6, chance),
        "name": f"{shade[0]} {bird[0]} of {shade[1]} {place[0]}".title().replace(" Of ", " of "),
        "phrase": f"The {bird[1]} {verb[0]} my {thing[0]} and my {thing[1]} by the {place[1]}",
    }


def digits(count: int, chance: Random) -> str:
    return "".join(chance.choices("0123456789", k=count))


def same_digits(prompted: str, heard: str) -> bool:
    """Up to a third may differ: the recogniser often errs, and wrong digits rarely get so near."""
    wrong = sum(map(str.__ne__, prompted, heard))
    return len(heard) == len(prompted) and wrong <= len(prompted) // 3
