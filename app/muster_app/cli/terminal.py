"""What commands share: the study argument, questions at the terminal, and progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from muster_station.errors import MusterError, NeedsPassphrase

if TYPE_CHECKING:
    from muster_station.plan.model import Plan
    from muster_station.store.records.records import Records
    from muster_station.store.study import Study
    from muster_station.store.vault.keys import Key
    from muster_station.store.vault.vault import Vault

T = TypeVar("T")

study_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
approve_option = click.option(
    "--approve", is_flag=True, help="Approve the plan's plug-ins without being asked."
)
seed_option = click.option(
    "--seed", type=int, help="The same seed gives the same crew and results."
)


def subjects_option(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    help = f"The size of the crew. {default}"
    return click.option("--subjects", type=click.IntRange(1, 99_999), metavar="N", help=help)


def _corpora(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, Path]:
    pairs = [text.partition("=") for text in given]
    if not all(modality and folder for modality, _, folder in pairs):
        raise click.BadParameter("write it as MODALITY=FOLDER, such as face=photos")
    return {modality.casefold(): Path(folder).expanduser() for modality, _, folder in pairs}


corpus_option = click.option(
    "--corpus",
    "corpora",
    multiple=True,
    callback=_corpora,
    metavar="MODALITY=FOLDER",
    help="Take that modality's samples from FOLDER/<subject>/<sample>. May be repeated.",
)


def tell(message: str) -> None:
    click.echo(message, err=True)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def is_watched() -> bool:
    """Whether messages go to a person at a terminal, and not to a log."""
    return can_ask() and sys.stderr.isatty()


@contextmanager
def opened(
    folder: Path, *, unlock: bool = True, remind: bool = True, protect: bool = True
) -> Iterator["Study"]:
    """The study, open for writing and recovered. Rows carry the user's login name."""
    from muster_station.desk.recovery import recover
    from muster_station.store.records import retention
    from muster_station.store.study import Study
    from muster_station.user_settings import login_name

    with Study(folder) as study:
        study.station.sign_in(login_name())
        if unlock:
            unlock_vault(study)
        if protect:
            protect_if_exposed(study)
        recover(study)
        if remind and (overdue := retention.reminder(study)):
            tell(overdue)
        yield study


def unlock_vault(study: "Study", *, offer_key: bool = True) -> None:
    """Whoever types the passphrase is offered the recovery key that the vault still lacks."""
    from muster_app.operations.passphrase import unlock_unasked
    from muster_station.store.vault import vault

    if study.is_unlocked:
        return
    if typed := not unlock_unasked(study):
        study.unlock(ask_passphrase(new=not vault.exists(study.folder)))
    if offer_key and study.vault.needs_recovery_key:
        if typed and is_watched():
            show_recovery_key(study)
        else:
            tell_of_missing_key(study)


def protect_if_exposed(study: "Study") -> None:
    from muster_app.operations import passphrase

    if passphrase.is_exposed(study):
        _protect(study, passphrase.EXPOSED)


def protecting(study: "Study", work: Callable[[], T]) -> T:
    """Do the work. If it needs a protected vault, get a passphrase for it and start again."""
    try:
        return work()
    except NeedsPassphrase as refusal:
        _protect(study, str(refusal))
        return work()


def first_passphrase(why: str) -> str:
    """For a rehearsal that has had none."""
    from muster_app.operations.passphrase import VARIABLE, from_environment

    if given := from_environment():
        return given
    if not can_ask():
        raise MusterError(f"{why} Set {VARIABLE} to the one that you choose, or use a terminal.")
    tell(why)
    return ask_passphrase(new=True)


def _protect(study: "Study", why: str) -> None:
    from muster_app.operations import passphrase

    for line in passphrase.change(study, first_passphrase(why)):
        tell(line)
    tell(f"{study.folder} is now protected by that passphrase.")
    if is_watched() and not passphrase.from_environment():
        show_recovery_key(study)
    else:
        tell_of_missing_key(study)


def open_vault(study: "Records", *tried: "Key") -> "Vault":
    """The existing vault, for reading beside any station."""
    from muster_app.operations.passphrase import open_unasked
    from muster_station.store.vault.vault import Vault

    return open_unasked(study, *tried) or Vault(study.folder, ask_passphrase())


def show_recovery_key(study: "Study") -> None:
    """Only if `is_watched`. The key counts once part of it is typed back."""
    from muster_app.operations import passphrase
    from muster_station.store.vault import keys

    key = keys.new_recovery_key()
    tell(f"The recovery key of {study.folder} is\n\n    {key}\n\n{keys.ADVICE}")
    question = "Its last four characters, from your note (Enter puts this off)"
    while typed := click.prompt(question, "", show_default=False, err=True).strip():
        if keys.ends_in(key, typed):
            for line in passphrase.set_recovery_key(study, key):
                tell(line)
            return
        tell("Those are not its last four characters. Check your note.")
    tell("That key is void.")
    if study.vault.needs_recovery_key:
        tell_of_missing_key(study)


def tell_of_missing_key(study: "Study") -> None:
    tell(
        "The vault has no recovery key, so only its passphrase opens it. To make one, run this in "
        f"a terminal: muster passphrase {study.folder} --recovery-key"
    )


def ask_passphrase(*, new: bool = False) -> str:
    from muster_app.operations.passphrase import VARIABLE

    if not can_ask():
        raise MusterError(f"This needs the study's passphrase. Set {VARIABLE}, or use a terminal.")
    label = "Choose a passphrase for this study" if new else "Passphrase"
    return str(click.prompt(label, hide_input=True, confirmation_prompt=new, err=True))


def approve_plug_ins(plan: "Plan", folder: Path, approve: bool) -> None:
    """Show what will run, and go on only with the user's word."""
    from muster_drivers.process import trust

    for plug_in in trust.unapproved(plan, folder):
        tell(f"The plan runs this plug-in, with your rights on this computer:\n{plug_in}")
        if not (approve or (can_ask() and click.confirm("Run it?", err=True))):
            raise MusterError("The plug-in was not approved. If you trust it, add --approve.")
        trust.approve(plug_in)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes how much is done, and of how much."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
