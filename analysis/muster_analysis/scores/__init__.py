"""Comparison scores from files or from an offline run. docs/scores.md lists the layouts."""

from muster_analysis.scores.evaluation import Comparisons, Evaluation, evaluate
from muster_analysis.scores.layouts import Options
from muster_analysis.scores.reading import read_scores, read_systems

__all__ = ["Comparisons", "Evaluation", "Options", "evaluate", "read_scores", "read_systems"]
