import zipfile
from datetime import date

import pytest
import xlsxwriter

from muster_station.errors import MusterError
from muster_station.user_files import tables

TABLE = [["id", "name", "age"], ["007", "Müller, Zoë", "34"], ["8", "O'Neil", ""]]


def cells(path):
    return [row.cells for row in tables.read_rows(path)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("mark", ",;\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_keep_their_text_and_numbers(tmp_path, encoding, mark, end):
    lines = [mark.join(f'"{cell}"' if mark in cell else cell for cell in row) for row in TABLE]
    path = tmp_path / "crew.csv"
    path.write_bytes(end.join(["Crew, May", "", *lines[:2], mark * 2, lines[2]]).encode(encoding))
    _, *rows = tables.read_rows(path)
    assert rows == list(zip([3, 4, 6], TABLE, strict=True))


@pytest.mark.parametrize("word", ["−0.13", "é", "Łukasz", "颊丰", "Тима"])
def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path, word):
    (tmp_path / "a.csv").write_text(f"a,b\n1,{word}\n" + f"2,{word}\n" * 30, encoding="utf-8")
    assert cells(tmp_path / "a.csv")[1] == ["1", word]


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "crew.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["Cover", "Made in May", "Draft"])
        book.add_worksheet()
        sheet = book.add_worksheet()
        sheet.write(1, 1, "id")
        sheet.write_row(2, 1, [17, " Ann ", 1.5])
        sheet.write_datetime(2, 4, date(2024, 2, 1), book.add_format({"num_format": "dd/mm/yy"}))
    assert tables.read_rows(tmp_path / "crew.xlsx")[1:] == [(3, ["17", "Ann", "1.5", "2024-02-01"])]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.xlsx", b"id,name\n", "as a workbook"),
        ("a.csv", b"PK\3\4\0\0\x81\x8d", "as text"),
        ("a.csv", b'id,name\n1,"Ann\n2,Bo\n3,Cy\n', "row 2.*unclosed quote"),
    ],
)
def test_an_unreadable_file_gives_a_message(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(MusterError, match=message):
        tables.read_rows(tmp_path / name)


def test_an_empty_file_has_no_rows(tmp_path):
    (tmp_path / "a.csv").touch()
    assert cells(tmp_path / "a.csv") == []


def with_stray_cell(path, cell):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["id", "name"])
        sheet.write(cell, "x")
    return path


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576"])
def test_a_cell_in_a_far_corner_is_refused(tmp_path, cell):
    with pytest.raises(MusterError, match="stray cell far from the table"):
        tables.read_rows(with_stray_cell(tmp_path / "a.xlsx", cell))


def test_a_cell_in_the_last_row_is_read(tmp_path):
    rows = tables.read_rows(with_stray_cell(tmp_path / "a.xlsx", "B1048576"))
    assert rows == [(1, ["id", "name"]), (1_048_576, ["", "x"])]


def test_a_small_workbook_that_unpacks_to_millions_of_cells_is_refused(tmp_path):
    content = """<office:document-content><office:body><office:spreadsheet>
    <table:table table:name="a"><table:table-row table:number-rows-repeated="1000000">
    <table:table-cell table:number-columns-repeated="20" office:value-type="float" office:value="1"
    /></table:table-row></table:table></office:spreadsheet></office:body></office:document-content>
    """
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", content.replace(">\n    <", "><"))
    with pytest.raises(MusterError, match="too much memory"):
        tables.read_rows(tmp_path / "a.ods")


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("Scores, May\n1;0,5\n-1;0,25\n", ";"),
        ("0,5 0,25\n0,75 1,5\n", tables.SPACES),
        ("a b\t0.5\nc d\t0.25\n", tables.SPACES),
        ("1,5\n0,25\n", ","),
        ("a, my file, 0.5\nb, my file, 0.25\n", ","),
        ("id,email\n1,a@x.org;b@x.org;c@x.org\n2,d@x.org;e@x.org;f@x.org\n", ","),
        ("id|name\n1|Lee, Ann\n2|O'Neil, Jo\n", "|"),
    ],
)
def test_the_separator_among_other_punctuation(text, mark):
    assert tables.separator(text, spaces=True) == mark
