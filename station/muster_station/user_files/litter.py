"""Files and folders that operating systems leave about."""

_LITTER = {
    *(".ds_store", "__macosx", ".fseventsd", ".spotlight-v100", ".trashes", "icon\r"),
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *(".directory", "lost+found", "__pycache__"),
}


def is_litter(name: str) -> bool:
    """Whether an operating system left this file or folder, and no person."""
    return name.startswith("._") or name.casefold() in _LITTER
