"""The kinds of report, each put together from sections."""
