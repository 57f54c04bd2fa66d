import click

from muster_app.cli.loading import LazyGroup


@click.group("crew", cls=LazyGroup, package=__name__)
def command() -> None:
    """Import, list, badge and erase test subjects."""
