"""Writes the charts of `muster scores` to the user's files."""

from collections.abc import Mapping
from pathlib import Path

from muster_analysis.presentation.score_charts import Systems, as_file
from muster_station.errors import MusterError
from muster_station.store.folder import outputs

_CREATOR = "Drawn by muster scores"
_CHART = outputs.Kind("a chart of scores", outputs.marked(_CREATOR.encode()))


def check(files: Mapping[str, Path]) -> None:
    if len({file.resolve() for file in files.values()}) < len(files):
        raise MusterError("Give each chart a file of its own.")
    for file in files.values():
        if file.suffix.lower() not in (".svg", ".pdf", ".png"):
            raise MusterError(f"The chart {file} needs a name that ends in .svg, .pdf or .png.")
        outputs.check(file, _CHART)


def write(files: Mapping[str, Path], systems: Systems) -> None:
    drawn = {
        file: as_file(chart, systems, file.suffix.lower()[1:], _CREATOR)
        for chart, file in files.items()
    }
    for file, data in drawn.items():
        outputs.write(file, _CHART, data)
