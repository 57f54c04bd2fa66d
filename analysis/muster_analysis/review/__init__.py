"""Finds what looks wrong in the ground truth. docs/review.md describes the method."""

from pathlib import Path

from muster_analysis.review.records import StudyReview
from muster_analysis.review.suspects import Suspect
from muster_analysis.study import read_frames

__all__ = ["Suspect", "find_suspects"]


def find_suspects(folder: Path | str) -> list[Suspect]:
    """Those in the study's own records that no verdict has settled, the strongest first."""
    return StudyReview(read_frames(folder)).suspects()
