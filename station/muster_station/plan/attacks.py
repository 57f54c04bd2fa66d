"""The part of a plan that says which presentation attacks are made."""

from typing import Annotated, Literal

from pydantic import Field

from muster_station.plan.modalities import ModalityName
from muster_station.plan.values import Count, Name, Section

AttackLevel = Literal["A", "B", "C"]
STATION_REPLAY = "station replay"
"""In results, the species of the voice replays that the station plays during visits."""


class Species(Section):
    """Artefacts that are made in one way, each from one subject."""

    modality: ModalityName
    """It is presented to every system of this modality."""
    level: AttackLevel = "A"
    """The attack potential that it takes, from "A" (little time, skill or equipment) to "C"."""
    made: str = ""
    """How it is made, for the report."""
    presented: str = ""
    """How it is presented. The console shows this, and the report quotes it."""


class Attacks(Section):
    """Staff present artefacts against the references of the subjects they were made from."""

    species: Annotated[dict[Name, Species], Field(max_length=100)] = {}
    """The kinds of artefact, by name. With none, no attacks are made."""
    sources: Annotated[int, Field(ge=1, le=99_999)] = 15
    """How many subjects each species is to be made from."""
    transactions: Annotated[int, Field(ge=1, le=200)] = 10
    """Attack transactions with each artefact, on each system."""
    bona_fide: Count = 3
    """Bona fide transactions shuffled among them, on each system, if someone is there to give
    them. They count in BPCER, and in no rate of the visits."""
