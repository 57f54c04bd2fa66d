"""The entry point: it finds the command, and turns errors into messages."""

import io
import sys

import click

from muster_app.cli.loading import LazyGroup, windows
from muster_station.errors import MusterError


class _Muster(LazyGroup):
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


@click.group("muster", cls=_Muster, package="muster_app.cli.commands", invoke_without_command=True)
@click.version_option(package_name="muster-station", prog_name="Muster")
@click.pass_context
def main(ctx: click.Context) -> None:
    """A station for biometric scenario tests. With no command, it opens the start screen."""
    # Windows would write to a pipe or a file in a legacy code page, which lacks most letters.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    if ctx.invoked_subcommand is None:
        windows().launch(None)
