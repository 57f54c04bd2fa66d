"""`muster corpus`: a study's samples, for offline tests elsewhere or later."""

import csv
import sys
from pathlib import Path

import click

from muster_analysis.export.formats import inert
from muster_app.cli import opening, signing_in, terminal
from muster_app.operations.corpora import export_corpus, exportable, import_corpus, trace_folder


@click.group("corpus")
def command() -> None:
    """Export a study's samples as a corpus, import one, or trace a run to its files."""


@command.command("export")
@terminal.study_argument
@click.argument("out", type=terminal.FOLDER)
@click.option("--system", metavar="NAME", help="Whose samples, if several systems have any.")
def export(folder: Path, out: Path, system: str | None) -> None:
    """Write the consented samples to OUT, with their hashes and metadata."""
    signing_in.allow(folder, "export")
    with opening.opened(folder, unlock=False) as study:
        exportable(study, out, system)
        opening.unlock_vault(study)
        written = export_corpus(study, out, system)
    rehearsal = " of a rehearsal" if written.rehearsal else ""
    terminal.tell(
        f"Wrote {len(written.samples):,} samples{rehearsal} to {out}. They are not encrypted, and "
        "erasure cannot reach them there."
    )


@command.command("import")
@terminal.study_argument
@click.argument("corpus", type=terminal.FOLDER)
def take_in(folder: Path, corpus: Path) -> None:
    """Check an exported CORPUS against its hashes, and use it in 'muster offline'."""
    with opening.opened(folder, unlock=False) as study:
        exported, count = import_corpus(study, corpus)
    rehearsal = " of a rehearsal" if exported.rehearsal else ""
    terminal.tell(
        f"{count:,} {exported.modality} samples{rehearsal} match their hashes. They stay in "
        f"{corpus}, where 'muster offline' will read them."
    )


@command.command("trace")
@terminal.study_argument
@terminal.corpus_option
@terminal.subject_from_option
def trace(folder: Path, corpora: dict[str, Path], subject_from: str) -> None:
    """Print, as CSV, the aliases under which offline runs store a corpus's files.

    The study does not keep the corpus's names, so this needs the corpus as it was run.
    """
    if not corpora:
        raise click.UsageError("Name the corpus with --corpus MODALITY=FOLDER.")
    found = trace_folder(folder, corpora, subject_from)
    rows = (inert([subject, label, str(file)]) for subject, label, file in found)
    csv.writer(sys.stdout, lineterminator="\n").writerows([["subject", "sample", "file"], *rows])
