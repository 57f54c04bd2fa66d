"""Finds a driver's class, and builds it from a plan's settings. Runs in the child process."""

import difflib
import importlib.util
import inspect
import sys
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

import msgspec

from muster_station.errors import BadSetting, Unavailable
from muster_station.ports import Context


def load_class(location: str) -> type:
    """The class at `package.module:Class` or `path/to/file.py:Class`."""
    name, _, class_name = location.rpartition(":")
    try:
        module = _run_file(Path(name)) if name.endswith(".py") else importlib.import_module(name)
    except ImportError as error:
        raise Unavailable(
            f"{location} cannot be loaded: {error}. It runs in Muster's Python, {sys.executable}. "
            "Install what it needs there, or put that beside the plug-in's file."
        ) from error
    found: type | None = getattr(module, class_name, None)
    if found is None:
        raise Unavailable(f"{name} has no class '{class_name}'. Check its name in the plan.")
    return found


def _run_file(file: Path) -> ModuleType:
    """Load a plug-in's file. It and the files beside it never shadow an installed module."""
    file = file.resolve()
    if not file.is_file():
        raise Unavailable(f"There is no file {file}. Check the plug-in's path in the plan.")
    is_free = file.stem.isidentifier() and importlib.util.find_spec(file.stem) is None
    module = ModuleType(file.stem if is_free else "muster_plug_in")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    sys.path.append(str(file.parent))
    # The text is what the user approved. An import might run a cached .pyc in its place.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def build(driver_class: type, context: Context, settings: dict[str, Any]) -> object:
    """Check and convert the settings by the constructor's signature, naming every fault."""
    parameters = inspect.signature(driver_class).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    values: dict[str, object] = {"context": context} if named.pop("context", None) else {}
    faults = [
        f"the setting '{name}' is required"
        for name, parameter in named.items()
        if parameter.default is parameter.empty and name not in settings
    ]
    for name, value in settings.items():
        if name not in named and not takes_any:
            faults.append(_unknown(name, list(named)))
            continue
        try:
            kind = _annotation(driver_class, named[name]) if name in named else Any
            values[name] = msgspec.convert(value, kind, strict=False, dec_hook=_as_path)
        except msgspec.ValidationError as error:
            faults.append(f"the setting '{name}' cannot be {value!r}: {error}")
    if faults:
        raise BadSetting("; ".join(faults))
    return driver_class(**values)


def _annotation(driver_class: type, parameter: inspect.Parameter) -> Any:
    """One parameter's type. It is Any if its name was imported for type checkers only."""
    kind = parameter.annotation
    if isinstance(kind, str):
        try:
            return eval(kind, inspect.getattr_static(driver_class, "__init__").__globals__)
        except NameError:
            return Any
    return Any if kind is parameter.empty else kind


def _as_path(kind: type, value: Any) -> object:
    return kind(value) if issubclass(kind, PurePath) else value


def _unknown(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean '{close[0]}'?" if close else f"it has {', '.join(known) or 'none'}"
    return f"there is no setting '{name}' ({hint})"
