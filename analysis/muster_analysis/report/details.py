"""What a lab says of itself, once for all its studies, and of one study's report.

Neither is in the plan: conclusions are written after the test, and need no amendment.
"""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import tomlkit
from pydantic import Field, StringConstraints, ValidationError

from muster_station.errors import MusterError
from muster_station.plan import toml_text
from muster_station.plan.checks.faults import suggest
from muster_station.plan.values import Section
from muster_station.store.folder import layout, staging

_Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
_Lines = Annotated[str, StringConstraints(strip_whitespace=True, max_length=400)]
_Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000)]
_File = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4096)]
_STATEMENTS = (
    "The results relate only to the items tested, under the conditions that this report "
    "describes.\n\nThis report may be reproduced only in full, unless the lab agrees in writing."
)


class Details(Section):
    FILE: ClassVar[str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """With no file, each key has its default."""
        file = folder / cls.FILE
        try:
            table = toml_text.parse(_text(file))
        except toml_text.BadToml as error:
            raise MusterError(f"{file} cannot be read. {error}") from None
        return cls.checked(table, f"{file}: ")

    @classmethod
    def checked(cls, table: object, where: str = "") -> Self:
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                hint = suggest(key, list(cls.model_fields))
                raise MusterError(f"{where}There is no key '{key}'. {hint}") from None
            if fault["type"] == "string_pattern_mismatch":
                hint = str(cls.model_fields[key].description)
                raise MusterError(f"{where}{key} cannot be '{fault['input']}'. {hint}") from None
            raise MusterError(f"{where}{key or 'A key'}: {fault['msg']}.") from None

    def save(self, folder: Path) -> None:
        """The file keeps its comments. A new one gets each key's description as one."""
        file = folder / self.FILE
        before, held = self.read(folder), tomlkit.parse(_text(file))
        written = {key.casefold().replace("-", "_"): key for key in held}
        for key, field in type(self).model_fields.items():
            value = getattr(self, key)
            if key not in written:
                held.add(tomlkit.comment(field.description or ""))
            if key not in written or value != getattr(before, key):
                held[written.get(key, key)] = tomlkit.string(value, multiline="\n" in value)
        staging.make_folder(folder)
        staging.replace_file(file, tomlkit.dumps(held).encode())


def _text(file: Path) -> str:
    # Pasted text has no-break spaces, which TOML does not take as blanks.
    return toml_text.read_text(file).replace("\xa0", " ") if file.exists() else ""


class Lab(Details):
    """In the user's settings folder."""

    FILE: ClassVar[str] = "lab.toml"

    name: _Line = ""
    """The lab's name."""
    address: _Lines = ""
    """Its address, and how to reach it."""
    accreditation: _Lines = ""
    """Its accreditation, in the words that the accrediting body requires."""
    logo: _File = ""
    """Its logo: a PNG, JPEG, SVG or PDF file."""
    word_template: _File = ""
    """A .docx or .dotx file whose styles, page, header and footer Word reports take."""
    paper: Literal["a4", "letter"] = "a4"
    """The paper: a4 or letter."""
    number_prefix: str = Field("TR", pattern=r"^[A-Za-z0-9][A-Za-z0-9-]{0,11}$")
    """How report numbers begin: up to 12 letters, digits and hyphens."""
    statements: _Prose = _STATEMENTS
    """The statements that every report carries."""


class Particulars(Details):
    """In the study's folder."""

    FILE: ClassVar[str] = layout.REPORT_DETAILS

    client: _Lines = ""
    """The client's name and address."""
    client_reference: _Line = ""
    """The client's order or contract number."""
    items: _Prose = ""
    """When the items came, in what condition, and their serial numbers."""
    conclusions: _Prose = ""
    """The lab's own conclusions, opinions and interpretations."""
    statements: _Prose = ""
    """Statements for this report alone, such as deviations from the method."""
    author: _Line = ""
    """Who wrote the report, and their function."""
    approver: _Line = ""
    """Who approved it, and their function."""
