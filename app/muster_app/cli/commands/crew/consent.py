from pathlib import Path

import click

from muster_app.cli.opening import opened
from muster_app.cli.terminal import FILE, study_argument
from muster_app.operations.writing import consent_form
from muster_station.desk.reception import identify


@click.command("consent")
@study_argument
@click.option("--out", type=FILE, required=True, help="The PDF to write.")
@click.option("--subject", help="Write this subject's copy, with their answers and signature.")
@click.option("--language", default="", help="Of a blank form. By default, the crew's.")
def command(folder: Path, out: Path, subject: str | None, language: str) -> None:
    """Write the consent form, blank or as a subject's copy."""
    if subject is not None and language:
        raise click.UsageError("A subject's copy is in their own language. Leave out --language.")
    consent_form.check(out, filled=subject is not None)
    if subject is None:
        consent_form.write_blank(folder, out, language)
    else:
        with opened(folder, unlock=True) as study:
            consent_form.write_copy(study, identify(study, subject), out)
    click.echo(out)
