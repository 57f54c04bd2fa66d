"""One document as HTML, PDF and Word."""

import base64
import io
import re
import subprocess
import zipfile
from collections import Counter

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt
from msgspec.structs import replace
from PIL import Image

from muster_analysis.report import document as d
from muster_analysis.report import lab_files, writing
from muster_analysis.report.details import Lab, Particulars
from muster_analysis.report.front import Front
from muster_analysis.report.profiles.building import build
from muster_analysis.report.renderers.word import text as word_runs
from muster_analysis.report.renderers.word.file import to_word
from muster_app.operations.writing import report_details
from muster_station.errors import MusterError
from muster_station.store.snapshot import Snapshot
from muster_station.user_settings import settings_folder
from tests.support import needs
from tests.support.reports import Page, pdf_pages, word_text
from tests.support.studies import simulated

MARKUP = '<b>&amp;</b> #read("x") $a$ *b* {{7}} </w:t>{PAGE}'
NUMBER = re.compile(r"\d+(?:[.,]\d+)*%?")


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    changes = {f"systems.{name}": None for name in ("finger-b", "face-c", "voice-d")}
    changes |= {"visits.2": None, "systems.finger-a.matcher.settings.fnmr": 0.3}
    Image.new("RGB", (90, 30), "teal").save(folder / "logo.png")
    lab = Lab(name=f"Lab {MARKUP}", paper="letter", logo=str(folder / "logo.png"))
    own = Particulars(client=MARKUP, conclusions=f"{MARKUP}\n\nA bell\x07 rang.", author=MARKUP)
    with Snapshot(simulated(folder / "study", 3, changes=changes)) as snapshot:
        return build("scenario", snapshot, front=Front(lab, own, lab_files.logo(lab)))[0]


@pytest.fixture(scope="module")
def files(document):
    return writing.render(document, writing.FORMATS, Lab())


@pytest.fixture(scope="module")
def brief(document):
    return replace(document, sections=document.sections[:2])


@pytest.fixture(scope="module")
def texts(files):
    html = re.sub(r"(?s)<(svg|style|nav|title)\b.*?</\1>", "", files[".html"].decode())
    command = [needs.tool("pdftotext"), "-raw", "-", "-"]
    pdf = subprocess.run(command, input=files[".pdf"], capture_output=True, check=True).stdout
    return {
        ".html": Page(html.replace("<", " <").encode()).text,
        ".pdf": pdf.decode(),
        ".docx": word_text(files[".docx"]),
    }


def blocks(document, kind):
    return [b for section in document.sections for b in section.blocks if isinstance(b, kind)]


@pytest.mark.parametrize("ending", writing.FORMATS)
def test_the_three_formats_hold_the_same_numbers(document, texts, ending):
    """Each row's numbers stand in its order, and no number of the prose is missing."""
    found = NUMBER.findall(texts[ending].replace("\u200b", ""))
    rest, rows = iter(found), [row for table in blocks(document, d.Table) for row in table.rows]
    wanted = [
        n for row in rows for cell in row for n in NUMBER.findall(f"{cell.text} {cell.detail}")
    ]
    assert len(wanted) > 500
    assert len({number for number in wanted if number.endswith("%")}) > 10
    assert [number for number in wanted if number not in rest] == []
    prose = [block.text for block in blocks(document, d.Paragraph)]
    prose += [item for block in blocks(document, d.Bullets) for item in block.items]
    prose += [cell.text for block in blocks(document, d.Facts) for _, cell in block.rows]
    prose += [table.note for table in blocks(document, d.Table)]
    assert not Counter(wanted + NUMBER.findall(" ".join(prose))) - Counter(found)


def test_the_labs_text_stays_text(texts):
    for ending, text in texts.items():
        assert "".join(text.split()).count("".join(MARKUP.split())) == 4, ending


def test_each_format_carries_the_plans_file(document, files, tmp_path):
    (plan,) = document.attachments
    assert "[systems.finger-a" in plan.text
    (tmp_path / "report.pdf").write_bytes(files[".pdf"])
    subprocess.run([needs.tool("pdfdetach"), "-saveall", "report.pdf"], cwd=tmp_path, check=True)
    link = re.search(rb'download="plan.toml" href="[^,]*,([^"]*)', files[".html"])
    assert {plan.text.encode()} == {
        (tmp_path / "plan.toml").read_bytes(),
        base64.b64decode(link[1]),
        zipfile.ZipFile(io.BytesIO(files[".docx"])).read("attachments/plan.toml"),
    }


def test_every_page_is_numbered_on_the_labs_paper(files):
    pages = pdf_pages(files[".pdf"])
    assert all(f"Page {n} of {len(pages)}" in page for n, page in enumerate(pages, 1))
    assert "End of report" in pages[-1]
    assert re.search(rb"/MediaBox ?\[0 0 612 792\]", files[".pdf"])
    assert docx.Document(io.BytesIO(files[".docx"])).sections[0].page_width.inches == 8.5


def test_word_gets_real_headings_tables_captions_and_figures(document, files):
    word = docx.Document(io.BytesIO(files[".docx"]))
    ids = Counter(word.element.xpath("//w:pStyle/@w:val"))
    tables, figures = blocks(document, d.Table), blocks(document, d.Figure)
    assert ids["Heading1"] == len(document.sections) + 1
    assert ids["Caption"] == len(tables) + len(figures)
    assert len(word.element.xpath("//w:tblHeader")) == len(tables)
    assert len(word.inline_shapes) == len(figures) + 1 > 3
    marks = set(word.element.xpath("//w:bookmarkStart/@w:name"))
    assert set(word.element.xpath("//w:hyperlink/@w:anchor")) <= marks
    assert "REHEARSAL" in word.sections[0].header.paragraphs[0].text


def test_a_word_file_is_replaced_only_until_someone_edits_it(brief, tmp_path):
    (file := tmp_path / "report.docx").write_bytes(to_word(brief))
    assert {part.date_time[0] for part in zipfile.ZipFile(file).infolist()} == {1980}
    writing.check([file])
    docx.Document(file).save(file)
    with pytest.raises(MusterError, match="left as it is"):
        writing.check([file])


def test_a_template_gives_its_look_and_nothing_of_its_body(brief, tmp_path):
    own = docx.Document(io.BytesIO(to_word(replace(brief, reference="Report 17 for a rival"))))
    own.styles["Heading 1"].font.size = Pt(21)
    for lacking in ("Caption", "List Bullet", "Report Table", "Normal"):
        own.styles[lacking].delete()
    own.sections[0].header.add_paragraph("Our letterhead")
    own.add_paragraph("A rival's secret")
    own.core_properties.subject = own.core_properties.keywords = "For a rival"
    variable = '<w:docVar w:name="client" w:val="A rival"/>'
    own.settings.element.append(parse_xml(f"<w:docVars {nsdecls('w')}>{variable}</w:docVars>"))
    word_runs.field(own.sections[0].footer.add_paragraph(), "DOCPROPERTY Form")
    custom = b'<Properties><p name="Form">F-17</p><p name="Client">A rival</p></Properties>'
    for name, kind, data in (
        ("custom.xml", RELATIONSHIP_TYPE.CUSTOM_PROPERTIES, custom),
        ("thumbnail.emf", RELATIONSHIP_TYPE.THUMBNAIL, b"A rival's cover"),
    ):
        own.part.package.relate_to(Part(PackURI(f"/docProps/{name}"), "text/xml", data), kind)
    own.add_section().page_width = Mm(200)
    own.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as given, zipfile.ZipFile(tmp_path / "lab.dotx", "w") as dotx:
        for name in given.namelist():
            dotx.writestr(name, given.read(name).replace(b"document.main+", b"template.main+"))
    plain = replace(brief, cover=replace(brief.cover, logo=""), sections=brief.sections[1:] * 2)
    made = io.BytesIO(to_word(plain, tmp_path / "lab.dotx"))
    word, parts = docx.Document(made), zipfile.ZipFile(made)
    assert word.styles["Heading 1"].font.size == Pt(21)
    assert round(word.sections[0].page_width.mm) == 200
    assert b"F-17" in parts.read("docProps/custom.xml")
    assert "Our letterhead" in [line.text for line in word.sections[0].header.paragraphs]
    assert not [n for n in parts.namelist() if b"a rival" in parts.read(n).lower() or "media" in n]


@pytest.mark.parametrize("key", ["logo", "word_template"])
@pytest.mark.parametrize("data", [None, b"", b"some text", b"PK\x05\x06" + bytes(18)])
def test_a_logo_or_template_that_cannot_be_read_is_named(tmp_path, key, data):
    report_details.set_lab({"name": "Kept"})
    if data is not None:
        (tmp_path / "ours.file").write_bytes(data)
    with pytest.raises(MusterError, match=r"ours\.file"):
        report_details.set_lab({"name": "Lost", key: str(tmp_path / "ours.file")})
    assert report_details.lab() == Lab(name="Kept")


def test_the_labs_file_keeps_its_comments_and_names_its_faults():
    file = settings_folder() / "lab.toml"
    file.write_bytes(b'\xef\xbb\xbf# Ours\r\nName = "Old"\r\nPaper = "Letter"\r\n')
    text = 'C:\\new """ line\nand "another"'
    report_details.set_lab({"name": "New", "Address": text})
    assert report_details.lab() == Lab(name="New", address=text, paper="letter")
    assert "# Ours" in file.read_text(encoding="utf-8")
    for fault, message in (
        ('adress = ""', "address"),
        ('paper = "a5"', "a4"),
        ("name = A", "TOML"),
    ):
        file.write_text(fault)
        with pytest.raises(MusterError, match=rf"lab\.toml.*{message}"):
            report_details.lab()
