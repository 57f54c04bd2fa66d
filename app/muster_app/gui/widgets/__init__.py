"""The pieces that every page is built from."""

from muster_app.gui.widgets.controls import (
    button,
    heading,
    label,
    literal,
    paragraph,
    primary_button,
    restyle,
    title,
)
from muster_app.gui.widgets.layouts import Item, clear, column, form, panel, row, scrolling
from muster_app.gui.widgets.panels import Banner, Card, Glyph

__all__ = [
    "Banner", "Card", "Glyph", "Item", "button", "clear", "column", "form", "heading", "label",
    "literal", "panel", "paragraph", "primary_button", "restyle", "row", "scrolling", "title",
]  # fmt: skip
