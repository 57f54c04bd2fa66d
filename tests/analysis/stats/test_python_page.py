import doctest

from tests.support.needs import ROOT


def test_the_examples_give_what_the_page_shows():
    page = ROOT / "docs" / "python.md"
    result = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert result.attempted > 20
    assert result.failed == 0
