"""Drawings as words, HTML, SVG, PNG, PDF and DOT: see `forms`. Nothing here knows their meaning."""
