"""Asks at the terminal before a plan's plug-ins are run."""

from pathlib import Path

import click

from muster_app.cli.terminal import can_ask, tell
from muster_drivers.process import trust
from muster_station.errors import MusterError
from muster_station.plan.model import Plan


def approve_plug_ins(plan: Plan, folder: Path, approve: bool) -> None:
    for plug_in in trust.unapproved(plan, folder):
        tell(f"The plan runs this plug-in, with your rights on this computer:\n{plug_in}")
        if not (approve or (can_ask() and click.confirm("Run it?", err=True))):
            raise MusterError("The plug-in was not approved. If you trust it, add --approve.")
        trust.approve(plug_in)
