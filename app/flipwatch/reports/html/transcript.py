"""The prompts, replies, commands and changes, for a page that was asked to hold them."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import islice

from flipwatch.analysis.state import RunState
from flipwatch.model.events import Change, Edit, Event, Output, Prompt, Rotation, ToolCall, ToolResult
from flipwatch.model.text import abridge
from flipwatch.model.units import format_clock
from flipwatch.reports.html.markup import Child, Markup, tag

_MOST_ENTRIES = 5_000
_LONGEST_TEXT = 8_000
_LINE_KINDS = {"+": "added", "-": "removed"}


def transcript(state: RunState, events: Sequence[Event]) -> Iterator[Markup]:
    shown = [
        event
        for event in events
        if isinstance(event, Prompt | Output | ToolCall | ToolResult | Edit | Rotation)
    ]
    half = _MOST_ENTRIES // 2
    if (left_out := len(shown) - _MOST_ENTRIES) > 0:
        yield from _entries(state, shown[:half])
        yield tag("p", f"{left_out:,} entries are left out here; flipwatch replay shows them.", class_="note")
        shown = shown[-half:]
    yield from _entries(state, shown)


def _entries(state: RunState, events: Sequence[Event]) -> Iterator[Markup]:
    for event in events:
        match event:
            case Prompt(text=text) if text:
                yield _entry(event, "prompt", abridge(text, _LONGEST_TEXT), "prompt")
            case Rotation(handoff=text) if text:
                yield _entry(event, "handoff", abridge(text, _LONGEST_TEXT), "prompt")
            case Output(text=text) if text:
                yield _entry(event, event.kind, text, event.kind)
            case ToolCall():
                yield _entry(event, event.name, state.relative(event.target), "tool")
            case ToolResult(text=text) if text:
                yield _entry(event, "failed" if event.failure else "", text, "result")
            case Edit():
                title = tag("summary", f"{state.relative(event.path)}  +{event.added} −{event.removed}")
                yield _entry(event, "changed", tag("details", title, map(_diff, event.changes)), "tool")


def _entry(event: Event, who: str, body: Child, kind: str) -> Markup:
    return tag(
        "div", tag("time", format_clock(event.at)), tag("b", who), tag("div", body), class_=f"entry {kind}"
    )


def _diff(change: Change) -> Markup:
    old, new = (abridge(text, _LONGEST_TEXT).splitlines() for text in (change.old, change.new))
    lines = (line for line in islice(unified_diff(old, new, lineterm=""), 2, None) if line[0] != "@")
    return tag("pre", (tag("span", line + "\n", class_=_LINE_KINDS.get(line[0], "")) for line in lines))
