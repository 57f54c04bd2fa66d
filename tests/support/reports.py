"""Reads a report back, as a document and as the files that a client gets."""

import io
import subprocess
import zipfile
from html.parser import HTMLParser
from xml.etree import ElementTree

from muster_analysis.report import document as d
from muster_analysis.report.profiles.building import build
from muster_analysis.study import analyse
from muster_analysis.suppliers.supplier import Supplier
from muster_app.operations import passphrase
from tests.support import needs


class Report:
    def __init__(self, folder, *supplier):
        self.results = analyse(folder)
        reader = Supplier(self.results.frames.snapshot, supplier) if supplier else None
        with passphrase.vault_if_at_hand(self.results.frames.snapshot) as vault:
            self.document, self.conformance = build(
                "scenario", self.results.frames.snapshot, reader, vault
            )
        self.findings = {row.clause: finding for row, finding in self.conformance.rows}
        self.blocks = [block for section in self.document.sections for block in section.blocks]

    def table(self, caption):
        """Each row of the first table whose caption ends so, by column."""
        found = next(b for b in self.blocks if type(b) is d.Table and b.caption.endswith(caption))
        return [dict(zip(found.columns, (c.text for c in row), strict=True)) for row in found.rows]

    @property
    def figures(self):
        return [block for block in self.blocks if type(block) is d.Figure]


class Page(HTMLParser):
    """The text, tags and attributes of an HTML file."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.attributes = "", set(), []
        self.feed(html.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def word_text(docx):
    """The body's text, with a line for each paragraph. It is read without python-docx."""
    body = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(docx)).read("word/document.xml"))
    ends = {"p": "\n", "br": "\n", "tab": " "}
    parts = ((part.tag.partition("}")[2], part.text) for part in body.iter())
    return "".join(text or "" if tag == "t" else ends.get(tag, "") for tag, text in parts)


def pdf_pages(pdf):
    command = [needs.tool("pdftotext"), "-layout", "-", "-"]
    text = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()
    return text.split("\f")[:-1]
