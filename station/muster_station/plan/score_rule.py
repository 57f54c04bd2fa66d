"""How a system's scores are read: their direction, their range and the threshold."""

import math
from dataclasses import dataclass
from typing import Literal

Direction = Literal["similarity", "distance", "none"]


@dataclass(frozen=True)
class ScoreRule:
    """A score equal to the threshold is a match. With no threshold, the system decides."""

    direction: Direction
    threshold: float | None
    least: float = -math.inf
    most: float = math.inf

    def better(self, score: float, other: float) -> bool:
        return score < other if self.direction == "distance" else score > other

    def matches(self, score: float) -> bool:
        return self.threshold is None or not self.better(self.threshold, score)

    def fault_in(self, score: float) -> str | None:
        if math.isfinite(score) and self.least <= score <= self.most:
            return None
        return f"The score {score:g} is outside its declared range {self.least:g} to {self.most:g}."
