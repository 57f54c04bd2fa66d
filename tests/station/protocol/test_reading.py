"""Headings, paragraphs and pages of a long text."""

from random import Random

from muster_station.protocol.reading import Passage, pages, passages, same_place
from tests.support.consent_form import LONG_FORM


def test_a_pasted_form_keeps_its_headings_and_joins_its_wrapped_lines():
    for text in LONG_FORM.values():
        found = passages(text)
        assert [passage.is_heading for passage in found] == [True, False, False, False] * 8
    assert passages("# Risks.\nNone\n\n<b>x</b>")[0] == Passage("Risks.", True)
    assert passages("Only this") == [Passage("Only this")]


def test_pages_lose_no_letter_and_none_overflows():
    chance = Random(1)
    bits = [
        "word ",
        "A longer sentence ends here. ",
        "\n",
        "\n\n",
        "同意書。",
        "x" * 90,
        "Title\n",
        "? ",
    ]
    for _ in range(150):
        text = "".join(chance.choices(bits, k=chance.randint(0, 120)))
        made = pages(text, 42, 8)
        shown = "".join(passage.text for page in made for passage in page)
        assert "".join(shown.split()) == "".join(text.split())
        assert all(sum(len(passage.text) for passage in page) <= 43 * 8 for page in made)


def test_another_size_of_type_passes_over_nothing():
    small, large = pages(LONG_FORM["en"], 56, 11), pages(LONG_FORM["en"], 42, 8)
    assert len(small) == 8 < len(large)
    for place, page in enumerate(small):
        assert large[same_place(place, small, large)][0] == page[0]
