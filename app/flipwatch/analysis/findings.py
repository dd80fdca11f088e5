"""The few moments of a run that a post-mortem should visit."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from flipwatch.analysis.alerts import LIMIT_KINDS, Alert
from flipwatch.analysis.cost.what_if import first_stop
from flipwatch.analysis.state import RunState
from flipwatch.model.events import Outcome
from flipwatch.model.text import one_line
from flipwatch.model.units import counted, format_duration, format_size

FindingKind = Literal[
    "flipping", "limit", "jump", "cache", "compaction", "rotation", "stuck", "trouble", "end"
]

_PER_KIND = 5
_SMALLEST_JUMP = 4_000
_JUMP_OVER_GROWTH = 3
_NOTABLE_SHARE = 0.05
_NOTABLE_IDLE_SECONDS = 60
_ALERT_KINDS: dict[str, FindingKind] = {
    **dict.fromkeys(LIMIT_KINDS, "limit"),
    "repeated-failure": "stuck",
    "no-edits": "stuck",
    "trouble": "trouble",
    "unmetered": "trouble",
}
_ENDINGS: dict[Outcome, str] = {
    "finished": "The agent finished",
    "failed": "The agent failed",
    "limit": "A limit stopped the run",
    "oscillation": "The run was stopped for going in circles",
    "killed": "The run was killed",
    "running": "The run has not ended",
    "unknown": "The log does not say how the run ended",
}


class Finding(Struct, frozen=True):
    position: int
    """The index of its event."""
    at: float
    kind: FindingKind
    text: str
    """One line, safe to show and to share: it holds no command, prompt or output."""
    path: str = ""
    command: str = ""
    """The command or pattern behind it. This is content, which shared reports leave out."""


def findings(state: RunState) -> list[Finding]:
    """In order of position."""
    by_kind: dict[FindingKind, list[Finding]] = {}
    for source in (_flipping, _alerts, _jumps, _lost_caches, _resets, _end):
        for finding in source(state):
            by_kind.setdefault(finding.kind, []).append(finding)
    chosen = [finding for group in by_kind.values() for finding in _thinned(group, first_stop(state))]
    return sorted(chosen, key=lambda finding: finding.position)


def _thinned(group: list[Finding], stop: Alert | None) -> list[Finding]:
    """The first few and the last, and always the one that stops the run."""
    middle = [each for each in group[_PER_KIND - 1 : -1] if stop and each.position == stop.position]
    return group if len(group) <= _PER_KIND else [*group[: _PER_KIND - 1], *middle, group[-1]]


def _flipping(state: RunState) -> Iterator[Finding]:
    """Files that only wobbled are listed only if no file oscillated."""
    began = [(file.worst_since, file) for file in state.files.by_path.values() if file.worst_since]
    circling = [(mark, file) for mark, file in began if file.worst == "oscillating"]
    for mark, file in sorted(circling or began, key=lambda each: each[0].moment.position):
        text = f"{one_line(file.path)} {'began to flip' if circling else 'wobbled: some work was taken back'}"
        if circling and (after := state.spent - mark.moment.spent) > 0:
            share = f"{after / state.spent:.0%} of the run"
            text += f"; {format_size(after)} tokens ({share}) were spent after that"
        yield Finding(mark.moment.position, mark.at, "flipping", text + ".", file.path)


def _alerts(state: RunState) -> Iterator[Finding]:
    stop = first_stop(state)
    for alert in state.alerts:
        if kind := _ALERT_KINDS.get(alert.kind, "limit" if alert is stop else None):
            text = one_line(alert.message, 400)
            if kind == "limit" and (after := state.spent - alert.spent) > 0:
                text += f" Another {format_size(after)} tokens followed."
            yield Finding(alert.position, alert.at, kind, text, alert.path)


def _jumps(state: RunState) -> Iterator[Finding]:
    notable = max(_SMALLEST_JUMP, _JUMP_OVER_GROWTH * (state.context.growth_per_call or 0))
    for jump in state.contents.jumps:
        if jump.tokens < notable:
            break
        text = f"The context jumped by {format_size(jump.tokens)} to {format_size(jump.after.size)}"
        path = command = ""
        if cause := jump.cause:
            path, command = cause.path, "" if cause.path else one_line(cause.call.target)
            text += f" after {one_line(f'{cause.call.name} {path}')}"
        elif (output := state.spend.calls[jump.before.call].call.usage.output) >= jump.tokens / 2:
            text += f" after a reply of {format_size(output)} tokens"
        charge = state.spend.calls[jump.after.call]
        yield Finding(charge.position, charge.call.at, "jump", text + ".", path, command)


def _lost_caches(state: RunState) -> Iterator[Finding]:
    """One finding for all the lost caches, placed at the most expensive one."""
    lost, calls = state.context.lost_caches, state.spend.calls
    extra = sum(tokens for tokens, _ in lost) * (1 - state.limits.cache_weight)
    if not extra or extra < _NOTABLE_SHARE * state.spent:
        return
    tokens, index = max(lost)
    text = (
        f"The cache was lost {counted(len(lost), 'time')}, which cost {format_size(extra)} tokens"
        f" ({extra / state.spent:.0%} of the run); here {format_size(tokens)} were paid for again"
    )
    if (idle := calls[index].call.at - calls[index - 1].call.at) >= _NOTABLE_IDLE_SECONDS:
        text += f" after {format_duration(idle)} idle"
    yield Finding(calls[index].position, calls[index].call.at, "cache", text + ".")


def _resets(state: RunState) -> Iterator[Finding]:
    for number, (position, compaction) in enumerate(state.compactions, 1):
        text = f"The agent compacted its history ({number} of {len(state.compactions)})."
        yield Finding(position, compaction.at, "compaction", text)
    for number, (position, rotation) in enumerate(state.rotations, 1):
        text = _sentence(f"Rotation {number} of {len(state.rotations)}", rotation.reason)
        yield Finding(position, rotation.at, "rotation", text)


def _end(state: RunState) -> Iterator[Finding]:
    if state.end:
        yield Finding(state.position - 1, state.end.at, "end", ending(state))


def ending(state: RunState) -> str:
    """How the run ended, in a sentence."""
    text, end = _ENDINGS[state.outcome], state.end
    if end and end.reason and end.outcome not in ("limit", "oscillation"):  # the reason says it all
        return one_line(end.reason, 400)
    if end and end.outcome == "failed" and end.exit_status:
        text += f" with status {end.exit_status}"
    return _sentence(text, end.reason if end else "")


def _sentence(text: str, reason: str) -> str:
    return f"{text}. {one_line(reason, 400)}".rstrip()
