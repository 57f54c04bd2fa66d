"""`muster crew`: the people who take part."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from muster_app.cli import erase
from muster_app.cli.terminal import (
    is_watched,
    json_option,
    opened,
    protecting,
    study_argument,
    tell,
)
from muster_station.errors import MusterError

if TYPE_CHECKING:
    from muster_station.crew.roster import Preview

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group("crew")
def command() -> None:
    """Import, list, badge and erase test subjects."""


command.add_command(erase.command)


@command.command("import")
@study_argument
@click.argument("file", type=_FILE)
@click.option("--update", is_flag=True, help="Let changed rows correct their registrations.")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.option(
    "--admit",
    type=int,
    multiple=True,
    metavar="ROW",
    help="Add this row although it looks like someone who was erased. May be repeated.",
)
def import_roster(
    folder: Path, file: Path, update: bool, dry_run: bool, admit: tuple[int, ...]
) -> None:
    """Register the people in a CSV file or a workbook: all of them or none.

    Columns are found by their header. The same file again adds nobody.
    """
    from muster_station.crew import roster

    with opened(folder) as study:
        shown = roster.preview(study, file, admit=admit, discreet=not is_watched())
        for note in shown.notes:
            tell(note)
        if dry_run and not shown.errors:
            _tell_rows(shown, {})
            click.echo(f"{shown.summary}. Nothing was imported, since this is a dry run.")
            return
        _tell_rows(shown, protecting(study, lambda: roster.apply(study, shown, update=update)))
        click.echo(f"{shown.summary}. The crew has {len(study.subjects.all()):,}.")


def _tell_rows(shown: "Preview", subjects: dict[int, str]) -> None:
    for entry in shown.entries:
        if entry.note:
            or_else = f" Or add --admit {entry.row}." * (entry.status == "gone")
            tell(f"Row {entry.row}: {entry.note}{or_else}")
    for change in shown.changes:
        tell(str(change))
    for row, reason in shown.duplicates.items():
        subject = f" ({subjects[row]})" if row in subjects else ""
        tell(f"Row {row}{subject} is a possible duplicate. {reason} Decide on the Crew page.")


@command.command("list")
@study_argument
@json_option
def list_crew(folder: Path, as_json: bool) -> None:
    """List the pseudonyms with their demographic fields. It needs no passphrase."""
    from muster_station.crew import members
    from muster_station.store.snapshot import Snapshot

    with Snapshot(folder) as study:
        rows, quotas = study.subjects.demographics(), members.quotas(study)
        if study.mode == "rehearsal":
            tell("This study is a rehearsal.")
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    if rows:
        cells = [["-" if value is None else str(value) for value in row.values()] for row in rows]
        lines = [list(rows[0]), *cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
    for quota in quotas:
        tell(f"{quota.field} {quota.group}: {quota.registered:,} of {quota.wanted:,}")


@command.command("badges")
@study_argument
@click.option("--out", type=_FILE, help="The PDF to write. By default, badges.pdf in the study.")
@click.option("--subject", "chosen", multiple=True, help="Only this pseudonym. May be repeated.")
@click.option("--new", is_flag=True, help="Only for those who have no badge.")
@click.option("--lost", is_flag=True, help="Log each --subject's badge as lost; the PIN changes.")
@click.option("--names", is_flag=True, help="Print names on the badges. It needs --out.")
@click.option("--pins", type=_FILE, help="Also write the PIN slips, to this other PDF.")
def print_badges(
    folder: Path,
    out: Path | None,
    chosen: tuple[str, ...],
    new: bool,
    lost: bool,
    names: bool,
    pins: Path | None,
) -> None:
    """Write printable QR badges, and log their issue."""
    from muster_app.operations import badges
    from muster_station.desk.reception import identify

    if lost and not (chosen and pins):
        raise click.UsageError("--lost needs --subject, and --pins for the new PIN's slip.")
    if names and out is None:
        raise click.UsageError("--names needs --out, so that no name lies in the study's folder.")
    out = out or folder / "badges.pdf"
    badges.check(out, pins, names=names)
    with opened(folder, unlock=names or pins is not None) as study:
        subjects = list({identify(study, badge): None for badge in chosen})
        subjects = subjects or (badges.without_badge(study) if new else study.subjects.all())
        if new and not subjects:
            raise MusterError("Nobody is without a badge.")
        for subject in subjects if lost else ():
            badges.report_lost(study, subject)
        if pins:
            badges.write_pin_slips(study, subjects, pins)
            tell(f"Wrote the PIN slips to {pins}. Delete the file once it is printed.")
        badges.issue(study, subjects, out, names=names)
        click.echo(out)
        if study.plan.crew.pin and not pins:
            tell("Check-in also needs each subject's PIN. --pins FILE writes the slips.")
