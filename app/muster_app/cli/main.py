"""The entry point: gathers the commands, and turns errors into messages."""

import importlib
import io
import pkgutil
import sys

import click

from muster_app.cli import commands
from muster_station.errors import MusterError


class _Muster(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except MusterError as error:
            raise click.ClickException(str(error)) from error
        except UnicodeEncodeError as error:
            # Python lets a file name of another encoding through, until it is stored or sent.
            name = error.object[max(error.start - 60, 0) : error.end + 20]
            raise click.ClickException(
                f"{name!a} is not valid text in this computer's encoding. Rename that file or "
                "folder, or use a UTF-8 locale."
            ) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error


@click.group("muster", cls=_Muster, invoke_without_command=True)
@click.version_option(package_name="muster-station", prog_name="Muster")
@click.pass_context
def main(ctx: click.Context) -> None:
    """A station for biometric scenario tests. With no command, it opens the start screen."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows a pipe has a legacy code page.
        sys.stdout.reconfigure(errors="backslashreplace")
    if ctx.invoked_subcommand is None:
        from muster_app.gui.shell.launch import launch

        launch(None)
