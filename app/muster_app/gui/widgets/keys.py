"""Names a key, whatever the keyboard's layout."""

import sys

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence

_Modifier = Qt.KeyboardModifier
_SHORTCUT = _Modifier.ControlModifier | _Modifier.AltModifier | _Modifier.MetaModifier
_SILENT = (Qt.Key.Key_Shift, Qt.Key.Key_CapsLock)
_OTHER_SCRIPTS = range(0x370, 0x110000)
_PC_ROWS = {2: "1234567890", 16: "QWERTYUIOP", 30: "ASDFGHJKL", 44: "ZXCVBNM"}
_MAC_ROWS = {0: "ASDFHGZXCV BQWERYT123465 97 80 OU IP LJ K", 45: "NM"}
"""The keys of a US keyboard, in runs, each under the code of its first."""
_XKB_OFFSET = 8


def key_name(event: QKeyEvent) -> str:
    """The key's name in the runner's choices. Empty if it is held down or is a shortcut."""
    if event.isAutoRepeat() or event.modifiers() & _SHORTCUT or event.key() in _SILENT:
        return ""
    name = latin_stand_in(event) or QKeySequence(event.key()).toString()
    return "Return" if name == "Enter" else name


def latin_stand_in(event: QKeyEvent) -> str:
    """The US letter or digit of a key that types neither in this layout, or else nothing.

    A Russian or Greek layout has no Latin letters, and a French or Czech one no unshifted digits.
    """
    text = event.text()
    if not text or (text.isascii() and text.isalnum()) or event.modifiers() & _SHORTCUT:
        return ""
    us_key = _us_key(event)
    return us_key if us_key.isdigit() or event.key() in _OTHER_SCRIPTS else ""


def _us_key(event: QKeyEvent) -> str:
    if sys.platform == "darwin":
        rows, code = _MAC_ROWS, event.nativeVirtualKey()
    else:
        offset = 0 if sys.platform == "win32" else _XKB_OFFSET
        rows, code = _PC_ROWS, event.nativeScanCode() - offset
    keys = (row[code - first] for first, row in rows.items() if 0 <= code - first < len(row))
    return next(keys, "").strip()
