"""Results as tables, charts and text. The terminal, the window and the report all show these."""
