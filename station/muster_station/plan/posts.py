"""The part of a plan that says which systems and sensors stand at which post."""

from typing import Annotated

from pydantic import Field

from muster_station.plan.values import Name, Section

DESK = ""
"""Stands for the host's own console wherever a post is named. No system stands there."""


class PostPlan(Section):
    """A place with its own devices, console and subject's screen."""

    systems: Annotated[tuple[Name, ...], Field(min_length=1)]
    """The systems that stand there."""
    sensors: tuple[Name, ...] = ()
    """Those of `environment.sensors` that stand there. They describe this post's attempts only."""
