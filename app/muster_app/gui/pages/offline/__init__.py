"""The Offline page, and its dialogs."""
