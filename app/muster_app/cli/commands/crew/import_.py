from pathlib import Path

import click

from muster_app.cli.opening import opened, protecting
from muster_app.cli.terminal import FILE, is_watched, study_argument, tell
from muster_station.crew import roster
from muster_station.crew.roster import RosterPreview, mapping


@click.command("import")
@study_argument
@click.argument("file", type=FILE)
@click.option("--update", is_flag=True, help="Let changed rows correct their registrations.")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.option(
    "--admit",
    type=int,
    multiple=True,
    metavar="ROW",
    help="Add this row although it looks like someone who was erased. May be repeated.",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="WHAT=HEADING",
    help="Say what a column holds (gender=Q4, ignore=Q5), or what a code in it means "
    "(gender:1=female). May be repeated.",
)
@click.option(
    "--encoding",
    default="",
    metavar="NAME",
    help="The code page of a file that is not Unicode, such as cp1250, cp1251 or mac-roman.",
)
@click.option("--forget", is_flag=True, help="Do not use the remembered columns and encoding.")
def command(
    folder: Path,
    file: Path,
    update: bool,
    dry_run: bool,
    admit: tuple[int, ...],
    columns: tuple[str, ...],
    encoding: str,
    forget: bool,
) -> None:
    """Register the people in a CSV file or a workbook: all of them or none.

    Columns are found by their header. --column and --encoding are remembered for the next import.
    The same file again adds nobody.
    """
    with opened(folder) as study:
        given = mapping.parse(columns, study.plan, encoding)
        shown = roster.preview(
            study, file, given, recall=not forget, admit=admit, discreet=not is_watched()
        )
        tell(*shown.notes)
        if dry_run and not shown.errors:
            _tell_rows(shown, {})
            click.echo(f"{shown.summary}. Nothing was imported, since this is a dry run.")
            return
        _tell_rows(shown, protecting(study, lambda: roster.apply(study, shown, update=update)))
        click.echo(f"{shown.summary}. The crew has {len(study.subjects.all()):,}.")


def _tell_rows(shown: RosterPreview, subjects: dict[int, str]) -> None:
    for entry in shown.entries:
        if entry.note:
            or_else = f" Or add --admit {entry.row}." if entry.status == "gone" else ""
            tell(f"Row {entry.row}: {entry.note}{or_else}")
    for change in shown.changes:
        tell(str(change))
    for row, reason in shown.duplicates.items():
        subject = f" ({subjects[row]})" if row in subjects else ""
        tell(f"Row {row}{subject} is a possible duplicate. {reason} Decide on the Crew page.")
