"""`muster devices`: find a device and try it, without a study."""

import json
import os
import shlex
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import click

from muster_app.cli.terminal import FILE, can_ask, json_option, tell
from muster_app.operations.checks import self_test
from muster_drivers.encoding import in_format
from muster_drivers.hardware.discovery import find_devices
from muster_drivers.hardware.selection import describe
from muster_drivers.process import host
from muster_drivers.process.host import Remote
from muster_station.errors import MusterError
from muster_station.ports import UNITS, CaptureRequest, Feedback, Sample
from muster_station.store.folder import outputs

_SUFFIXES = {"image/png": (".png", ".bmp", ".tif", ".tiff"), "audio/flac": (".flac", ".wav")}


def _settings(
    context: click.Context, option: click.Parameter, given: list[str]
) -> dict[str, object]:
    settings: dict[str, object] = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not (key and equals):
            raise click.BadParameter(f"write '{text}' as KEY=VALUE, such as dpi=500")
        try:
            settings[key.strip()] = json.loads(value) if value.startswith("[") else value
        except json.JSONDecodeError as error:
            raise click.BadParameter(f"the list given for {key} is not JSON: {error}") from error
    return settings


_set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_settings,
    metavar="KEY=VALUE",
    help="One of the driver's settings. May be repeated. Write a list as JSON.",
)


def _timeout_option(help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--timeout",
        "timeout_s",
        type=click.IntRange(1, 600),
        default=30,
        show_default=True,
        metavar="SECONDS",
        help=help,
    )


@click.group("devices")
def command() -> None:
    """List and try capture devices, phones, door terminals and room sensors."""


@command.command("list")
@json_option
def list_devices(as_json: bool) -> None:
    """Show what is plugged in, and the settings that select each device."""
    devices = find_devices(on_problem=tell)
    if as_json:
        click.echo(json.dumps([asdict(device) for device in devices], indent=2))
        return
    if not devices:
        tell("No device was found. Check the cables.")
    for device in devices:
        settings = {**device.settings, **dict.fromkeys(device.needs, "...")}
        options = " ".join(f"--set {shlex.quote(f'{k}={v}')}" for k, v in settings.items())
        click.echo(f"{device.driver:<12} {device.label}")
        if options:
            click.echo(f"{'':<12} {options}")


@command.command()
@click.argument("driver")
@click.option(
    "--out",
    required=True,
    type=FILE,
    metavar="FILE",
    help="A new .png, .bmp or .tif for an image; a new .flac or .wav for audio.",
)
@_timeout_option("How long to wait for a presentation.")
@_set_option
def capture(driver: str, out: Path, timeout_s: int, settings: dict[str, object]) -> None:
    """Take one sample. Enter is the operator's key; a camera with no terminal does not wait."""
    _check_out(out, "audio/flac" if driver.casefold() == "microphone" else "image/png")
    with host.start("source", driver, settings, emit=_show) as source:
        identity = source.open()
        _offer_key(source, driver.casefold(), settings)
        tell(f"{describe(identity)} is ready. Present within {timeout_s} s.")
        taken = source.capture(CaptureRequest(timeout_s))
    flags = f" ({', '.join(taken.flags)})" if taken.flags else ""
    if taken.sample is None:
        raise MusterError(f"There is no sample: it failed at {taken.stage}{flags}. Try again.")
    _save(taken.sample, out)
    tell(f"Captured in {taken.duration_s:.2f} s{flags}.")
    click.echo(out)


@command.command()
@click.argument("driver")
@click.option("--port", help="The serial port, such as /dev/ttyUSB0 or COM3.")
@json_option
@_set_option
def read(driver: str, port: str | None, as_json: bool, settings: dict[str, object]) -> None:
    """Read a room sensor once."""
    with host.start("sensor", driver, settings | ({"port": port} if port else {})) as sensor:
        values = {reading.quantity: reading.value for reading in sensor.read()}
    if as_json:
        click.echo(json.dumps({quantity: values.get(quantity) for quantity in UNITS}))
        return
    for quantity, value in values.items():
        click.echo(f"{quantity.replace('_', ' '):<12} {value:>9.10g} {UNITS[quantity]}")


@command.command()
@click.argument("driver")
@_timeout_option("How long to listen.")
@_set_option
def watch(driver: str, timeout_s: int, settings: dict[str, object]) -> None:
    """Print each decision that a phone or a door terminal reports."""
    with host.start("monitor", driver, settings) as monitor:
        tell(f"{describe(monitor.open())} is ready. Listening for {timeout_s} s.")
        until_s = time.monotonic() + timeout_s
        while time.monotonic() < until_s:
            time.sleep(0.1)
            for decision in monitor.decisions():
                click.echo(decision)


@command.command()
@click.argument("driver", required=False)
@click.option(
    "--out",
    type=FILE,
    default="muster-self-test.txt",
    show_default=True,
    metavar="FILE",
    help="Where the findings go.",
)
@click.option(
    "--uses",
    type=click.IntRange(1, 1000),
    default=10,
    show_default=True,
    metavar="N",
    help="How many captures, readings or decisions to take.",
)
@click.option("--unplug/--no-unplug", default=True, help="Whether to test unplugging too.")
@_timeout_option("How long to wait for each presentation, and for the unplugging.")
@_set_option
def test(
    driver: str | None,
    out: Path,
    uses: int,
    unplug: bool,
    timeout_s: int,
    settings: dict[str, object],
) -> None:
    """Run the self-test of one device, or of all that are found, and write its findings."""
    if driver:
        devices = [self_test.named(driver, settings)]
    elif settings:
        raise MusterError("Name the driver that --set is for.")
    elif not (devices := self_test.testable(find_devices(on_problem=tell))):
        raise MusterError("No device was found. Check the cables, or name a driver.")
    faults = self_test.SelfTest(uses, timeout_s, unplug, tell).run(devices, out)
    click.echo(out)
    if faults:
        raise MusterError("\n".join(faults))
    tell("No fault was found.")


def _check_out(out: Path, media_type: str) -> outputs.Kind:
    """Called before the capture too. No file is replaced, since it might not be Muster's."""
    if out.suffix.lower() not in _SUFFIXES[media_type]:
        kinds = ", ".join(_SUFFIXES[media_type])
        raise MusterError(f"This sample cannot be saved as {out.name}. End the name in {kinds}.")
    kind = outputs.Kind("a sample", private="sample", makes_parents=False)
    outputs.check(out, kind)
    return kind


def _save(sample: Sample, out: Path) -> None:
    kind = _check_out(out, sample.media_type)
    outputs.write(out, kind, in_format(sample, out.suffix.lower()))


def _offer_key(source: Remote, driver: str, settings: dict[str, object]) -> None:
    def press_on_enter() -> None:
        os.read(0, 1024)  # Unbuffered, because this thread may still be waiting at exit.
        source.supervisor.signal("trigger")

    source.supervisor.arm()
    if can_ask() and driver in ("camera", "microphone"):
        tell("Enter takes the picture." if driver == "camera" else "Enter ends the recording.")
        threading.Thread(target=press_on_enter, daemon=True).start()
    elif driver == "camera" and settings.get("trigger", "key") == "key":
        source.supervisor.signal("trigger")


def _show(feedback: Feedback) -> None:
    if feedback.kind == "countdown":
        tell(f"{feedback.value:g}")
    elif feedback.kind == "lift":
        tell("Lift the finger.")
