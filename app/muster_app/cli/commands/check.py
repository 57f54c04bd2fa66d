import textwrap
from pathlib import Path

import click

from muster_app.cli import opening, terminal
from muster_app.cli.approval import approve_plug_ins
from muster_app.operations.checks import advice, preflight, readiness
from muster_app.operations.checks.preflight import Check
from muster_drivers.equipment import Equipment
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.load import PLAN_FILE, load_plan
from muster_station.plan.model import Plan
from muster_station.protocol import visit_length

_COLOURS = {"ok": "green", "warning": "yellow", "open": "yellow", "changed": "red", "failed": "red"}


@click.command("check")
@terminal.study_argument
@click.option("--plan-only", is_flag=True, help="Open no device, and run no plug-in.")
@click.option(
    "--accept-changes",
    is_flag=True,
    help="Acknowledge devices that differ from last time. Each starts a configuration period.",
)
@terminal.corpus_option
@terminal.subject_from_option
@terminal.approve_option
def command(
    folder: Path,
    plan_only: bool,
    accept_changes: bool,
    corpora: dict[str, Path],
    subject_from: str,
    approve: bool,
) -> None:
    """Check the plan, each device and plug-in, the disk and the clock.

    A corpus gives a matcher plug-in samples to be tested on.
    """
    plan = _check_plan(folder)
    if not plan_only:
        approve_plug_ins(plan, folder, approve)
        _check_equipment(folder, corpora, subject_from, accept_changes)


def _check_plan(folder: Path) -> Plan:
    plan = load_plan(folder)
    if faults := advice.faults(plan, folder):
        raise PlanError(str(folder / PLAN_FILE), faults)
    _print("ok", "plan", f"{plan.title}: {', '.join(plan.systems)}; {len(plan.visits)} visit(s).")
    _print("ok", "visits", visit_length.in_words(plan))
    for warning in advice.warnings(plan, folder):
        _print("warning", "plan", str(warning))
    asked: dict[str, list[str]] = {}
    for missing in advice.undeclared(plan, folder):
        asked.setdefault(missing.message, []).append(missing.key)
    for question, keys in asked.items():
        _print("open", ", ".join(keys), question)
    return plan


def _check_equipment(
    folder: Path, corpora: dict[str, Path], subject_from: str, accept_changes: bool
) -> None:
    checks, prompt = [], terminal.tell if terminal.can_ask() else None
    with opening.opened(folder, unlock=False) as study:
        study.check_plan_unchanged()
        with Equipment(folder) as equipment:
            for check in readiness.run_checks(study, equipment, corpora, prompt, subject_from):
                if check.state == "changed" and accept_changes:
                    preflight.accept(study, check)
                    check = preflight.Check(check.name, "ok", f"Accepted. {check.detail}")
                checks.append(_shown(check))
    if blocked := [check for check in checks if check.state in ("changed", "failed")]:
        changed = any(check.state == "changed" for check in blocked)
        hint = " If a change is meant, add --accept-changes." if changed else ""
        raise MusterError(f"Not ready: {', '.join(check.name for check in blocked)}.{hint}")


def _shown(check: Check) -> Check:
    _print(check.state, check.name, check.detail)
    return check


def _print(state: str, name: str, detail: str) -> None:
    detail = textwrap.indent(detail, " " * 9).lstrip()
    click.echo(f"{click.style(f'{state:8}', fg=_COLOURS[state])} {name}: {detail}")
