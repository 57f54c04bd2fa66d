"""The lab's logo and Word template. A path that is not absolute lies in the settings folder."""

from pathlib import Path

from muster_analysis.report.details import Lab
from muster_analysis.report.pictures import picture
from muster_analysis.report.renderers.word import template
from muster_station.errors import MusterError
from muster_station.user_settings import settings_folder

_MEND = "Choose another under Lab details, or with 'muster lab {}=FILE'."


def logo(lab: Lab) -> str:
    """As SVG, or nothing if the lab has none."""
    if (file := _found(lab.logo, "logo")) is None:
        return ""
    try:
        return picture(file, is_logo=True)
    except MusterError as error:
        raise MusterError(f"The lab's logo, in {file.parent}: {error}") from error


def word_template(lab: Lab) -> Path | None:
    return _found(lab.word_template, "word_template")


def check(lab: Lab) -> None:
    logo(lab)
    if file := word_template(lab):
        template.blank(file, lab.paper)


def _found(name: str, key: str) -> Path | None:
    file = settings_folder() / Path(name).expanduser()
    if name and not file.is_file():
        what = key.replace("word_", "Word ")
        raise MusterError(f"The lab's {what}, {file}, is not there. {_MEND.format(key)}")
    return file if name else None
