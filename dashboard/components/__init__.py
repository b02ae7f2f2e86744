"""Browser-side parts, written in plain JavaScript and CSS."""
