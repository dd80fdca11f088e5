"""Textual widgets that only draw. An app that uses them lists `STYLESHEET` in its `CSS_PATH`."""

from pathlib import Path

STYLESHEET = Path(__file__).with_name("widgets.tcss")
