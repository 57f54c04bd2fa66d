"""A report as a Word file, with real headings, tables, captions and figures."""
