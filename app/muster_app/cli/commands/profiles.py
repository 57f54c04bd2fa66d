"""muster profiles: the test schemes that come with Muster."""

from pathlib import Path

import click

from muster_station.plan.profiles import load_profile, profile_names, profile_text
from muster_station.store.folder import outputs


@click.command("profiles")
@click.argument("name", required=False)
@click.option("--out", type=click.Path(path_type=Path), help="Copy it to this new file.")
def command(name: str | None, out: Path | None) -> None:
    """List the profiles of test schemes, or print one to copy and edit."""
    if name is None:
        if out:
            raise click.UsageError("Name the profile to copy.")
        for known in profile_names():
            profile = load_profile(known).profile
            click.echo(f"{known:<24}{profile.title}, edition {profile.edition}")
    elif out is None:
        click.echo(profile_text(name), nl=False)
    else:
        outputs.write(out, outputs.Kind("a profile"), profile_text(name).encode())
        click.echo(f"Wrote {out}.")
