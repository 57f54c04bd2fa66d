"""Before a study is open: the start screen and the wizard."""
