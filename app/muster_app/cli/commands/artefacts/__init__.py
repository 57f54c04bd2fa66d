import click

from muster_app.cli.loading import LazyGroup


@click.group("artefacts", cls=LazyGroup, package=__name__)
def command() -> None:
    """Keep the register of what is made for presentation attacks."""
