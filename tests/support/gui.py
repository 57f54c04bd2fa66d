"""Helpers for tests in the real windows."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel


def settle(qtbot, workspace):
    """Wait until the work that the pages have given out is done and shown."""
    qtbot.waitUntil(lambda: not workspace.tasks.busy, timeout=60_000)


def is_idle(page):
    """No work is under way, and no form or sheet is still being built between events."""
    building = any(timer.isActive() and not timer.interval() for timer in page.findChildren(QTimer))
    return not (building or page.workspace.tasks.busy)


def texts(widget):
    """All that can be read in the widget's labels."""
    labels = widget.findChildren(QLabel)
    return "\n".join(label.text() for label in labels if label.isVisibleTo(widget))


def find_button(widget, text):
    for button in widget.findChildren(QAbstractButton):
        if button.text().strip() == text and button.isVisibleTo(widget) and button.isEnabled():
            return button
    return None


def click(qtbot, widget, text):
    qtbot.waitUntil(lambda: find_button(widget, text) is not None, timeout=60_000)
    QTest.mouseClick(find_button(widget, text), Qt.MouseButton.LeftButton)


def open_dialog(title=""):
    for widget in QApplication.topLevelWidgets():
        if isinstance(widget, QDialog) and widget.isVisible() and title in widget.windowTitle():
            return widget
    return None


def dialog(qtbot, title=""):
    qtbot.waitUntil(lambda: open_dialog(title) is not None, timeout=60_000)
    return open_dialog(title)
