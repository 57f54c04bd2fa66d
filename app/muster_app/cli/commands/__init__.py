"""One module per command. Each defines `command`, and is imported only when that is run."""
