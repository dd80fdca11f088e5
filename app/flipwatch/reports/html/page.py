"""Lay the page out. It runs no script and loads nothing."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from importlib.resources import files
from itertools import islice

from flipwatch.analysis.composition import FLOOR, UNATTRIBUTED, composition
from flipwatch.analysis.cost.sessions import sessions
from flipwatch.analysis.cost.what_if import verdict
from flipwatch.analysis.edits.files import FileHistory
from flipwatch.analysis.findings import Finding, findings
from flipwatch.analysis.state import RunState
from flipwatch.model.events import Change, Edit, Event, Output, Prompt, Rotation, ToolCall, ToolResult
from flipwatch.model.text import abridge, one_line
from flipwatch.model.units import counted, format_clock, format_size
from flipwatch.reports import wording
from flipwatch.reports.html import charts
from flipwatch.reports.html.markup import Child, Markup, table, tag

_MOST_FILES = 25
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
_MOST_ENTRIES = 5_000
_LONGEST_TEXT = 8_000
_LINE_KINDS = {"+": "added", "-": "removed"}


def render(state: RunState, with_content: bool, events: Sequence[Event]) -> str:
    found = findings(state)
    sections: dict[str, Iterator[Markup]] = {
        "Findings": _findings(found, with_content),
        "Context": _context(state, found),
        "Edits": _edits(state),
        "Spend": _spend(state, found),
        "What fills the context": _composition(state),
        "Sessions": _sessions(state),
        "Transcript": _transcript(state, events if with_content else ()),
    }
    bodies = {title: list(body) for title, body in sections.items()}
    content = "This page holds" if with_content else "This page leaves out"
    footer = tag("footer", f"Made by flipwatch. {content} prompts, commands, output and file content.")
    filled = (tag("section", tag("h2", title), body) for title, body in bodies.items() if body)
    main = tag("main", _header(state), filled, footer)
    style = Markup(files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    head = tag("head", _HEAD, tag("title", f"flipwatch · {wording.about(state)}"), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, tag('body', main), lang='en')}\n"


def _note(text: str) -> Markup:
    return tag("p", text, class_="note") if text else Markup()


def _header(state: RunState) -> Markup:
    flipped = any(file.worst == "oscillating" for file in state.files.by_path.values())
    bad = flipped or state.outcome in ("failed", "limit", "oscillation")
    about = tag("p", tag("b", "flipwatch"), " ", wording.about(state), class_="note")
    headline = tag("h1", wording.headline(state), class_="bad" if bad else "")
    what_if = tag("p", text, class_="what-if") if (text := verdict(state)) else ""
    tiles = tag("div", (_tile(*figure) for figure in _figures(state)), class_="tiles")
    return tag("header", about, headline, what_if, tiles)


def _tile(name: str, value: str | None, note: str) -> Markup:
    small = tag("small", note if value else "")
    return tag("div", tag("span", name), tag("strong", value or "unknown"), small)


def _figures(state: RunState) -> Iterator[tuple[str, str | None, str]]:
    spend, context, edited = state.spend, state.context, state.files.edited()
    spent = format_size(state.spent) if spend.measured else None
    yield "Equivalent tokens", spent, wording.with_budget(spend.accuracy, state)
    left_out = f"without {wording.unpriced_models(spend)}" if spend.unpriced else "at API prices"
    yield "Cost", wording.short_cost(spend.dollars, spend.known_dollars, ""), left_out
    calls = spend.call_count
    yield "Calls", f"{calls:,}" if calls else None, f"{format_size(state.spent / (calls or 1))} tokens a call"
    peak = format_size(context.peak) if context.peak else None
    yield "Peak context", peak, f"floor {format_size(context.floor or 0)}"
    yield "Edits", f"{sum(file.edits for file in edited):,}", f"in {counted(len(edited), 'file')}"


def _findings(found: list[Finding], with_content: bool) -> Iterator[Markup]:
    items = []
    for number, finding in enumerate(found, 1):
        command = tag("code", finding.command) if with_content and finding.command else ""
        time, text = tag("time", format_clock(finding.at)), tag("span", finding.text, command)
        items.append(tag("li", tag("i", str(number)), time, text, class_=finding.kind))
    if items:
        yield tag("ol", items, class_="findings")


def _context(state: RunState, found: list[Finding]) -> Iterator[Markup]:
    if len(state.context.points) > 1:
        yield _note(wording.context_summary(state))
        yield charts.context_chart(state, found)


def _edits(state: RunState) -> Iterator[Markup]:
    if not (edited := state.files.edited()):
        return
    legend = "From the first call to the last. Stronger cells hold more edits; a bar marks a reversal"
    yield _note(" · ".join(filter(None, (legend, wording.net_diff(state)))))
    yield table(("file", "", "edits", "lines"), (_file_row(state, file) for file in edited[:_MOST_FILES]))
    if rest := edited[_MOST_FILES:]:
        edits = sum(file.edits for file in rest)
        yield _note(f"And {counted(len(rest), 'more file')}, with {counted(edits, 'edit')}.")


def _file_row(state: RunState, file: FileHistory) -> list[Child]:
    flag = tag("mark", text, class_=file.worst) if (text := wording.file_state(file)) else ""
    name = tag("code", one_line(file.path, 400))
    added = tag("span", f"+{file.added:,}", class_="added")
    removed = tag("span", f" −{file.removed:,}", class_="removed")
    return [(name, flag), charts.heat_row(state, file), f"{file.edits:,}", (added, removed)]


def _spend(state: RunState, found: list[Finding]) -> Iterator[Markup]:
    if not state.spend.measured:
        return
    yield from map(_note, wording.spend_details(state))
    if len(state.spend.calls) > 1:
        yield charts.spend_chart(state, found)
    shares = state.spend.shares(lambda call: (call.model, bool(call.subagent)))
    rows = []
    for (model, delegated), share in shares.items():
        name = (one_line(model) or "unknown model") + (" (subagents)" if delegated else "")
        calls = f"{share.calls:,}" if share.calls and state.spend.call_count else "?"
        tokens = format_size(share.usage.equivalent(state.limits.cache_weight))
        rows.append((name, calls, tokens, wording.short_cost(share.dollars, share.known_dollars)))
    yield table(("model", "calls", "equivalent tokens", "cost"), rows)


def _composition(state: RunState) -> Iterator[Markup]:
    if len(parts := composition(state)) < 2:
        return
    largest, total = max(part.tokens for part in parts), sum(part.tokens for part in parts)
    yield _note(f"{format_size(total)} at the last call. The parts above the floor are estimates.")
    rows = []
    for part in parts:
        kind = "bar plain" if part.label in (FLOOR, UNATTRIBUTED) else "bar"
        bar = tag("div", class_=kind, style=f"width:{part.tokens / largest:.1%}")
        rows.append((tag("code", part.label), bar, format_size(part.tokens), f"{part.tokens / total:.0%}"))
    yield table(("part", "", "tokens", "share"), rows)


def _sessions(state: RunState) -> Iterator[Markup]:
    if compared := sessions(state):
        yield table(wording.SESSION_COLUMNS, (wording.session_row(*each) for each in enumerate(compared, 1)))
    yield from (tag("p", sentence) for sentence in wording.rotation(state))


def _transcript(state: RunState, events: Sequence[Event]) -> Iterator[Markup]:
    """The prompts, replies, commands and changes, for a page that was asked to hold them."""
    kinds = (Prompt, Output, ToolCall, ToolResult, Edit, Rotation)
    shown = [event for event in events if isinstance(event, kinds)]
    half = _MOST_ENTRIES // 2
    if (left_out := len(shown) - _MOST_ENTRIES) > 0:
        yield from _entries(state, shown[:half])
        yield _note(f"{left_out:,} entries are left out here; flipwatch replay shows them.")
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
    time = tag("time", format_clock(event.at))
    return tag("div", time, tag("b", who), tag("div", body), class_=f"entry {kind}")


def _diff(change: Change) -> Markup:
    old, new = (abridge(text, _LONGEST_TEXT).splitlines() for text in (change.old, change.new))
    lines = (line for line in islice(unified_diff(old, new, lineterm=""), 2, None) if line[0] != "@")
    return tag("pre", (tag("span", line + "\n", class_=_LINE_KINDS.get(line[0], "")) for line in lines))
