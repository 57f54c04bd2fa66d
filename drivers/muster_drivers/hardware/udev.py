"""What Linux knows about a USB device, and the rules that let a user open one."""

import shlex
import sys
from importlib.resources import files
from pathlib import Path

from muster_station.ports import Identity

_USB_DEVICES = Path("/sys/bus/usb/devices")


def mend() -> str:
    """What to do when a USB device may not be opened."""
    if sys.platform != "linux":
        return "Close any other program that uses it. On Windows, give it the WinUSB driver."
    rules = shlex.quote(str(files("muster_resources") / "udev" / "70-muster.rules"))
    return (
        f"Install Muster's udev rules with `sudo cp {rules} /etc/udev/rules.d/ && "
        "sudo udevadm control --reload`, then unplug the device and plug it in again."
    )


def mend_for(vendor: int, product: int) -> str:
    """The same for a device that the shipped rules do not list."""
    rule = (
        f'SUBSYSTEM=="usb", ATTR{{idVendor}}=="{vendor:04x}", '
        f'ATTR{{idProduct}}=="{product:04x}", TAG+="uaccess"'
    )
    return (
        f"Run `echo '{rule}' | sudo tee -a /etc/udev/rules.d/70-muster-local.rules && "
        "sudo udevadm control --reload`, then unplug the device and plug it in again."
    )


def identity_in(folder: Path) -> Identity:
    """From a USB device's folder in sysfs. It takes no permission and no traffic."""
    return Identity(
        *(_text(folder / n) for n in ("manufacturer", "product", "serial", "bcdDevice"))
    )


def identity_at(bus: int, address: int) -> Identity | None:
    for folder in _USB_DEVICES.glob("*"):
        if (_text(folder / "busnum"), _text(folder / "devnum")) == (str(bus), str(address)):
            return identity_in(folder)
    return None


def is_attached(vendor: int, product: int) -> bool:
    return any(
        (_text(folder / "idVendor"), _text(folder / "idProduct"))
        == (f"{vendor:04x}", f"{product:04x}")
        for folder in _USB_DEVICES.glob("*")
    )


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace").strip()
    except OSError:
        return ""
