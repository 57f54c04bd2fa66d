from pathlib import Path

import click

from muster_app.cli.opening import opened
from muster_app.cli.terminal import FILE, study_argument, tell
from muster_app.operations.writing import badges
from muster_station.desk.reception import identify
from muster_station.errors import MusterError


@click.command("badges")
@study_argument
@click.option("--out", type=FILE, help="The PDF to write. By default, badges.pdf in the study.")
@click.option("--subject", "chosen", multiple=True, help="Only this pseudonym. May be repeated.")
@click.option("--new", is_flag=True, help="Only for those who have no badge.")
@click.option("--lost", is_flag=True, help="Log each --subject's badge as lost; the PIN changes.")
@click.option("--names", is_flag=True, help="Print names on the badges. It needs --out.")
@click.option("--pins", type=FILE, help="Also write the PIN slips, to this other PDF.")
def command(
    folder: Path,
    out: Path | None,
    chosen: tuple[str, ...],
    new: bool,
    lost: bool,
    names: bool,
    pins: Path | None,
) -> None:
    """Write printable QR badges, and log their issue."""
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
        badges.issue(study, subjects, out, pins, names=names)
        if pins:
            tell(f"Wrote the PIN slips to {pins}. Delete the file once it is printed.")
        click.echo(out)
        if study.plan.crew.pin and not pins:
            tell("Check-in also needs each subject's PIN. --pins FILE writes the slips.")
