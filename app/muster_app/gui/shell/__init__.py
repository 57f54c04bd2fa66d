"""The main window: opening a study, the sidebar, and what every page shares."""
