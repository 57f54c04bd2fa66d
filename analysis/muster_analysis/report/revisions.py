"""Issuing a report: its number, revision and date, what it replaces, and what is still open."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell
from muster_analysis.report import changes, declared
from muster_analysis.report import document as d
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.front import Front, headed
from muster_analysis.report.placeholders import is_placeholder
from muster_analysis.stats.wording import counted
from muster_station.errors import MusterError
from muster_station.store.checks import verify
from muster_station.store.db import schema
from muster_station.store.folder import copies, layout
from muster_station.store.records import reports
from muster_station.store.records.reports import IssuedReport
from muster_station.store.snapshot import Snapshot

_LONGEST_NUMBER, _LONGEST_TEXT = 60, 2000
_COMPANY_ENDING = re.compile(
    r"(?s)(?:[,(\n].*|\s(?:ltd|limited|inc|llc|plc|corp|gmbh|ag|sa|bv)\b.*|\.$)"
)


@dataclass(frozen=True)
class IssueRequest:
    number: str = ""
    """From the lab's own register. By default the last revision's, or one that Muster makes."""
    reason: str = ""
    """Why an earlier revision is replaced."""
    open_items: str = ""
    """What the lab says of the items that are open. A draft is not issued without it."""

    def __post_init__(self) -> None:
        is_number = self.number.isprintable() and re.search(r"[^\W_]", self.number)
        if self.number and not (is_number and len(self.number) <= _LONGEST_NUMBER):
            raise MusterError(
                f"A report's number is one line of up to {_LONGEST_NUMBER} characters."
            )
        for text in (self.reason, self.open_items):
            if len(text) > _LONGEST_TEXT:
                raise MusterError(
                    f"'{text[:30]}…' is over {_LONGEST_TEXT:,} characters. Shorten it."
                )
            if is_placeholder(text):
                raise MusterError(f"'{text}' is a placeholder, and the report would print it.")


def check_issuable(snapshot: Snapshot, is_technology: bool) -> None:
    folder = snapshot.folder
    if not (folder / schema.DATABASE).exists() or not (snapshot.mode or is_technology):
        raise MusterError(f"{folder} has no results yet, so its report cannot be issued.")
    if snapshot.station.share[1] > 1:
        raise MusterError(
            f"{folder} is one station's copy, with only part of the data. Merge the stations into "
            "a new folder, and issue the report from that."
        )
    if snapshot.mode and snapshot.plan_file_differs:
        raise MusterError(
            f"The plan.toml of {folder} differs from the plan in force. Record it on the Plan "
            "page or with 'muster amend', or undo the changes, and then issue the report."
        )
    verify.check_records(snapshot)
    for fault in _held_elsewhere(snapshot):
        raise MusterError(fault)


def _held_elsewhere(snapshot: Snapshot) -> Iterator[str]:
    """What the connected copies have, without which a revision or a figure would be wrong.

    Two merges of the same stations know of each other only through those stations.
    """
    ours, seen = reports.all_of(snapshot), {snapshot.folder.resolve()}
    waiting = copies.known(snapshot.folder)
    while waiting:
        path = waiting.pop().path
        if path in seen:
            continue
        seen.add(path)
        mend = f"Run 'muster merge {snapshot.folder} {path}', and then issue the report."
        with suppress(MusterError, OSError), Snapshot(path) as other:  # It may be away, or damaged.
            if other.id != snapshot.id or {other.mode, snapshot.mode} == {"live", "rehearsal"}:
                continue  # It could not be merged in.
            waiting += copies.known(path)
            for report in reports.all_of(other):
                if report not in ours:
                    yield f"{path} has issued {report}, which this copy does not know of. {mend}"
            if snapshot.lacks(visit.id for visit in other.visits.all()):
                yield f"{path} has visits that this copy lacks. {mend}"


@dataclass(frozen=True)
class Draft:
    """A report as it was built, and what it is a report of."""

    snapshot: Snapshot
    document: d.Document
    conformance: Conformance
    front: Front
    is_technology: bool
    supplier: Sequence[str]
    lacks_reasons: bool
    """The amendments' reasons could not be read from the vault."""

    @property
    def is_rehearsal(self) -> bool:
        return "Rehearsal" in self.document.marks

    def issued(self, request: IssueRequest) -> tuple[d.Document, IssuedReport]:
        """The document as it is issued, and its entry for the log. Nothing is stored yet."""
        if self.supplier:
            self._check_names_no_rival(f"{request.reason}\n{request.open_items}")
        still_open = list(self._open_items())
        if still_open and not request.open_items.strip():
            raise MusterError(
                f"The report is a draft, and was not issued. {' '.join(still_open)} Close these, "
                "or say what is open and why, in the dialog or with --open-items TEXT. The report "
                "then prints both."
            )
        report, replaced = self._entry(request.number.strip())
        facts = {
            "Report number": f"{report.number}, revision {report.revision}",
            "Date of issue": report.date,
        }
        blocks = list(self.document.statements.blocks)
        if report.revision > 1:
            unknown = f"Revision {report.revision - 1}, which is not in the study's log"
            facts["Replaces"] = "\n".join(map(str, replaced)) or unknown
            listed: list[d.Block] = []
            for place, one in enumerate(replaced, 1):
                if len(replaced) > 1:
                    listed.append(d.Paragraph(f"Since {one} ({place} of {len(replaced)}):"))
                listed.append(d.Bullets(list(changes.since(one, report))))
            said = f"This revision replaces {cells.listed(map(str, replaced)) or unknown.lower()}."
            blocks += headed("What has changed", f"{said}\n\n{request.reason}", *listed)
        if still_open:
            facts["Status"] = "Issued as a draft. The items that are open follow the summary."
            blocks += headed("What is open", request.open_items, d.Bullets(still_open))
        rows = {label: Cell(value) for label, value in facts.items()}
        rows |= {
            label: value for label, value in self.document.cover.facts.rows if label not in rows
        }
        document = replace(
            self.document,
            marks=list(dict.fromkeys([*self.document.marks, *(["Draft"] if still_open else [])])),
            reference=f"Report {report}",
            cover=replace(self.document.cover, facts=d.Facts(list(rows.items()))),
            statements=replace(self.document.statements, blocks=blocks),
        )
        return document, report

    def _check_names_no_rival(self, text: str) -> None:
        """The reason and the open items are the only words typed for a supplier to read."""
        own: set[str] = set()
        rivals: set[str] = set()
        for version in self.snapshot.plans.all():
            for system in version.plan.systems:
                names = own if system in self.supplier else rivals
                names.add(system.casefold())
                if isinstance(maker := declared.answer(version.plan, "supplier", system), str):
                    names.add(_COMPANY_ENDING.sub("", maker.casefold()).strip())
        # The longest first, since one system's name may be part of another's.
        known = "|".join(map(re.escape, sorted((own | rivals) - {""}, key=len, reverse=True)))
        for name in re.findall(rf"(?<!\w)(?:{known})(?!\w)", text.casefold()):
            if name not in own:
                raise MusterError(
                    f"The supplier would read '{name}', which names another system or its "
                    "supplier. Reword the reason, or what is open."
                )

    def _open_items(self) -> Iterator[str]:
        if required := [row.clause for row, _ in self.conformance.open if row.level == "shall"]:
            clauses = cells.listed(dict.fromkeys(clause.split()[0] for clause in required))
            yield f"Annex A lists {counted(len(required), 'required item')} open, in {clauses}."
        if not self.is_technology and (
            pending := verify.dispositions(self.snapshot).get("pending")
        ):
            # A supplier may not learn how many transactions the other systems have.
            how_many = "transactions" if self.supplier else counted(pending, "transaction")
            yield f"The test is unfinished, with {how_many} still to come."
        if self.lacks_reasons:
            yield "The reasons for the amendments are left out, for want of the passphrase."
        own = self.front.particulars
        needed = {"lab": self.front.lab.name, "author": own.author, "approver": own.approver}
        needed |= {} if self.supplier else {"client": own.client}
        blank = [name for name, text in needed.items() if not text or is_placeholder(text)]
        if blank and not self.is_rehearsal:
            yield f"The cover does not name the {cells.listed(blank)}."

    def _entry(self, number: str) -> tuple[IssuedReport, list[IssuedReport]]:
        """The next revision, and those that it replaces: more than one only after a merge."""
        snapshot, date = self.snapshot, self.snapshot.clock.date().date().isoformat()
        ending = [*(["T"] if self.is_technology else []), *sorted(self.supplier)]
        series = "/".join([self.document.kind, *sorted(self.supplier)])
        series += " (rehearsal)" if self.is_rehearsal else ""
        every = reports.all_of(snapshot)
        earlier = sorted((one for one in every if one.series == series), key=lambda r: r.revision)
        # With the study's id in it, it is unique across a lab's computers without a register.
        prefix = "REHEARSAL" if self.is_rehearsal else self.front.lab.number_prefix
        made = "-".join([prefix, date[:4], snapshot.id[:6].upper(), *ending])[:_LONGEST_NUMBER]
        number = number or (earlier[-1].number if earlier else made)
        for other in every:
            if other.series != series and _stem(other.number).lower() == _stem(number).lower():
                raise MusterError(f"{number} is another report's number. Give this one its own.")
        # A study.db from a backup may lack the entry for a revision whose files are still here.
        kept = (snapshot.folder / layout.ISSUED).glob(f"*/{_stem(number)}-r*.pdf")
        named = (file.stem.removeprefix(f"{_stem(number)}-r") for file in kept)
        used = [*(one.revision for one in earlier), *(int(n) for n in named if n.isdecimal())]
        last = max(used, default=0)
        parts, figures = changes.parts(self.document), changes.figures(self.document)
        # Until a visit is held, the snapshot also has the draft plan, as a new row each time.
        audit = snapshot.heads_digest if snapshot.mode else ""
        report = IssuedReport(series, number, last + 1, date, audit, parts, figures)
        return report, [one for one in earlier if one.revision == last]


def file_stem(report: IssuedReport) -> str:
    return f"{_stem(report.number)}-r{report.revision}"


def _stem(number: str) -> str:
    return re.sub(r"[\W_]+", "-", number).strip("-")
