"""The files that a lab hands out: reports, exports, badges and forms."""
