"""Choose the events that a person would read, and word each when it comes into view."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import partial

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.state import RunState
from flipwatch.model import events
from flipwatch.model.text import abridge, one_line, plain
from flipwatch.model.units import format_clock
from flipwatch.reports.wording import lane_name
from flipwatch_widgets.drawing import Tone
from flipwatch_widgets.output_log import Entry

_PROMPT_CHARACTERS = 1500
_LABEL_CHARACTERS = 6
_TOOL_LABELS = {"shell": "Shell", "edit": "Edit", "read": "Read", "delegate": "Task", "other": "Tool"}
_TOLD = (
    events.Prompt,
    events.Output,
    events.SessionStarted,
    events.Compaction,
    events.Rotation,
    events.PhaseChanged,
    events.VersionKept,
    events.Said,
    events.RunEnded,
)
_OUTPUTS: dict[str, tuple[str, Tone, Tone]] = {
    "reply": ("Agent", "good", "plain"),
    "thinking": ("Thinks", "quiet", "quiet"),
    "stdout": ("", "plain", "plain"),
    "stderr": ("stderr", "warning", "plain"),
    "notice": ("Note", "quiet", "quiet"),
}


class Transcript:
    """It only grows, and a state's position bounds what is read, so the screen can read it as it grows."""

    def __init__(self) -> None:
        self._positions: list[int] = []
        self._items: list[events.Event | Alert] = []
        self._alerts_told = 0
        self._calls: dict[str, events.ToolCall] = {}
        self._results: dict[str, list[tuple[int, events.ToolResult]]] = {}
        self._edits: dict[str, tuple[int, events.Edit]] = {}
        """The edit that stands on its tool call's line, by that call's id."""
        self._edit_ids: set[str] = set()

    def extend(self, batch: Iterable[events.Event], start: int, alerts: Sequence[Alert]) -> None:
        """Call it once the batch is folded, so that its alerts can go between its events."""
        for position, event in enumerate(batch, start):
            if isinstance(event, _TOLD) or self._link(event, position):
                self._append(event, position)
            while self._alerts_told < len(alerts) and alerts[self._alerts_told].position <= position:
                self._append(alerts[self._alerts_told], position)
                self._alerts_told += 1

    def count(self, position: int) -> int:
        return bisect_left(self._positions, position)

    def call_of(self, result: events.ToolResult) -> events.ToolCall | None:
        return self._calls.get(result.id)

    def entry(self, index: int, state: RunState, *, with_results: bool) -> Entry:
        """The entry as it stood at the moment of `state`."""
        item = self._items[index]
        entry = partial(Entry, format_clock(item.at))
        match item:
            case events.ToolCall():
                return self._tool(item, state, with_results)
            case events.Edit():
                return _edit_entry(state, "Edit", self._positions[index], item)
            case events.Output():
                label, tone, text_tone = _OUTPUTS[item.kind]
                return entry(label, _branch(item, state) + plain(item.text).strip("\n"), tone, text_tone)
            case events.Prompt():
                text = plain(abridge(item.text, _PROMPT_CHARACTERS)).strip()
                return entry("Sent" if item.from_flipwatch else "You", text, "accent", "accent")
            case events.Said() if item.text:
                return entry(
                    "Denied" if item.purpose == "refusal" else "Sent", plain(item.text), "accent", "accent"
                )
            case Alert():
                tone = "warning" if item.quiet or item.kind == "budget-warning" else "alarm"
                return entry("Alert", plain(item.message), tone, tone)
        return entry("──", one_line(_milestone(item), 400), "quiet", "quiet")

    def _append(self, item: events.Event | Alert, position: int) -> None:
        self._items.append(item)
        self._positions.append(position)

    def _link(self, event: events.Event, position: int) -> bool:
        """Tie results and edits to their calls. Returns whether the event needs an entry of its own."""
        if type(event) is events.ToolCall:
            self._calls[event.id] = event
            return True
        if type(event) is events.ToolResult:
            self._results.setdefault(event.id, []).append((position, event))
        elif type(event) is events.Edit and event.id not in self._edit_ids:
            self._edit_ids.add(event.id)
            call = self._calls.get(event.tool)
            if not call or call.kind != "edit" or call.id in self._edits:
                return True
            self._edits[call.id] = position, event
        return False

    def _tool(self, call: events.ToolCall, state: RunState, with_results: bool) -> Entry:
        name = one_line(call.name, 80)
        label = name if len(name) <= _LABEL_CHARACTERS else _TOOL_LABELS[call.kind]
        if (edit := self._edits.get(call.id)) and edit[0] < state.position:
            return _edit_entry(state, label, *edit, at=call.at, branch=_branch(call, state))
        target = one_line(state.relative(call.target), 600)
        target = f"{name} {target}" if label == _TOOL_LABELS["other"] else target
        entry = partial(Entry, format_clock(call.at), label, _branch(call, state) + target, "info")
        results = (result for at, result in reversed(self._results.get(call.id, [])) if at < state.position)
        if not (result := next(results, None)):
            return entry(note="…")
        text = plain(result.text).strip()
        summed_up = (result.failure or call.kind == "shell") and not with_results
        note = one_line(text.rpartition("\n")[2]) if summed_up else ""
        return entry(
            note=f"✗ {note}" if result.failure else note,
            note_tone="alarm" if result.failure else "quiet",
            detail=text if with_results else "",
        )


def _edit_entry(
    state: RunState, label: str, position: int, edit: events.Edit, at: float = 0, branch: str = ""
) -> Entry:
    path, undoes = state.relative(edit.path), None
    if file := state.files.by_path.get(path):
        index = bisect_left(file.marks, position, key=lambda mark: mark.moment.position)
        undoes = next((mark.undoes for mark in file.marks[index : index + 1]), None)
    remarks = [
        f"+{edit.added:,} −{edit.removed:,}",
        {"create": "new file", "delete": "deleted", "rename": "renamed"}.get(edit.kind),
        {"outside": "outside edit", "git": "by git"}.get(edit.author),
        f"undoes edit {undoes}" if undoes else None,
    ]
    note = "  ".join(remark for remark in remarks if remark)
    tone: Tone = "warning" if undoes else "quiet"
    return Entry(
        format_clock(at or edit.at), label, branch + one_line(path, 600), "info", note=note, note_tone=tone
    )


def _branch(event: events.Output | events.ToolCall, state: RunState) -> str:
    is_an_agents = not isinstance(event, events.Output) or event.kind not in ("stdout", "stderr")
    lane = f"[{lane_name(event.lane)}] " if state.lanes and is_an_agents else ""
    return lane + ("↳ " if event.subagent else "")


def _milestone(event: events.Event) -> str:
    match event:
        case events.SessionStarted() if event.parent:
            return f"↳ a tool started {event.agent}, session {event.id}"
        case events.SessionStarted() if event.lane:
            return f"{lane_name(event.lane)}: {event.agent}, session {event.id}"
        case events.SessionStarted():
            return f"session {event.id}"
        case events.Compaction() if event.lane:
            return f"▼ the history of {lane_name(event.lane)} was compacted"
        case events.Rotation():
            return f"↻ rotated: {event.reason}".removesuffix(": ")
        case events.PhaseChanged():
            return f"{event.phase}: {event.reason}".removesuffix(": ")
        case events.VersionKept():
            return f"kept version {event.version} of {event.path}"
        case events.Said():
            return "your message was delivered"
        case events.RunEnded():
            return f"■ {event.reason or event.outcome}"
    return "▼ the history was compacted"
