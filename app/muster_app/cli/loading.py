"""The command line's one lazy boundary: a command, or the window, is imported when it is run."""

import ast
import importlib
import os
import pkgutil
import sys
from importlib.resources import files
from typing import Any

import click

from muster_station.errors import MusterError


class LazyGroup(click.Group):
    """Each module of `package` defines `command`. The module `import_` is the command `import`."""

    def __init__(self, *arguments: Any, package: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._package, found = package, pkgutil.iter_modules([str(files(package))])
        self._modules = {module.name.removesuffix("_"): module for module in found}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := self._modules.get(cmd_name):
            found: click.Command = importlib.import_module(f".{module.name}", self._package).command
            return found
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        outlines = [click.Command(name, help=self._help(name)) for name in self._modules]
        click.Group(commands=outlines).format_commands(ctx, formatter)

    def _help(self, name: str) -> str | None:
        """The command's docstring, read from its source so that --help imports no command."""
        module = self._modules[name]
        file = f"{module.name}/__init__.py" if module.ispkg else f"{module.name}.py"
        source = ast.parse((files(self._package) / file).read_bytes())
        functions = {node.name: node for node in source.body if isinstance(node, ast.FunctionDef)}
        return ast.get_docstring(functions["command"])


def windows() -> Any:
    """The module that opens them. A computer without a display may lack Qt's libraries too."""
    named = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, named)):
        raise MusterError("The station needs a display, and there is none. See 'muster --help'.")
    return importlib.import_module("muster_app.gui.shell.launch")
