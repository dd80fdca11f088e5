"""Reports of a run, all from the same fold."""

from collections.abc import Sequence
from typing import Literal

from flipwatch.analysis.state import RunState
from flipwatch.model.events import Event

Format = Literal["text", "json", "csv", "html"]


def render(
    state: RunState,
    format: Format,
    *,
    with_content: bool = False,
    width: int = 100,
    events: Sequence[Event] = (),
) -> str:
    """The report, ending in a newline. Only HTML with content reads `events`."""
    match format:
        case "json":
            from flipwatch.reports import json_report

            return json_report.dumps(json_report.report(state, with_content=with_content))
        case "csv":
            from flipwatch.reports import csv_report

            return csv_report.render(state)
        case "html":
            from flipwatch.reports.html import page

            return page.render(state, with_content, events)
        case "text":
            from flipwatch.reports import text_report

            return text_report.render(state, width)
