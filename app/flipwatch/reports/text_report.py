"""The post-mortem on one screen, with the verdict first."""

from flipwatch.analysis.composition import composition
from flipwatch.analysis.cost.sessions import sessions
from flipwatch.analysis.cost.what_if import verdict
from flipwatch.analysis.findings import findings
from flipwatch.analysis.state import RunState
from flipwatch.model.text import one_line
from flipwatch.model.units import counted, format_clock, format_size
from flipwatch.reports import drawing, wording
from flipwatch.reports.drawing import NARROWEST, wrapped

_MARGIN = 10
_PLOT_HEIGHT = 9
_MOST_FILES, _MOST_SESSIONS, _MOST_PARTS, _MOST_FINDINGS = 4, 4, 3, 5
_MINOR_FINDINGS = ("jump", "compaction", "rotation")


def render(state: RunState, width: int) -> str:
    width = max(width, NARROWEST)
    inner = width - _MARGIN
    lines = wrapped([wording.headline(state), verdict(state) or "", wording.about(state)], width)
    lines.append("")
    sections = {
        "Spend": wrapped([wording.spend_total(state), *wording.spend_details(state)], inner),
        "Context": _context(state, inner),
        "Files": _files(state, inner),
        "Sessions": _sessions(state),
        "Rotation": wrapped(wording.rotation(state), inner),
        "Findings": _findings(state, inner),
    }
    for title, body in sections.items():
        lines += [f"{'' if row else title:<{_MARGIN}}{line}" for row, line in enumerate(body)]
    return "\n".join(lines) + "\n"


def _context(state: RunState, width: int) -> list[str]:
    if not (points := state.context.points):
        return []
    lines = wrapped([wording.context_summary(state)], width)
    if len(points) > 1:
        sizes = [(point.call + 1, point.size) for point in points]
        lines += drawing.plot(sizes, width, _PLOT_HEIGHT, lambda call: f"{call:,}" if call else "call")
        largest = sorted(composition(state), key=lambda part: -part.tokens)[:_MOST_PARTS]
        parts = " · ".join(f"{_tail(part.label, 32)} {format_size(part.tokens)}" for part in largest)
        lines += wrapped([f"holds {parts}"], width)
    return lines


def _files(state: RunState, width: int) -> list[str]:
    files = state.files.edited()
    hottest = files[:_MOST_FILES]
    figures = [["", counted(f.edits, "edit"), f"+{f.added:,}", f"−{f.removed:,}"] for f in hottest]
    rows = zip(drawing.columns(figures), hottest, strict=True)
    details = [f"{row}  {wording.file_state(file)}".rstrip() for row, file in rows]
    room = max(width - max(map(len, details), default=0), 16)
    paths = [_tail(one_line(file.path, 4000), room) for file in hottest]
    longest = max(map(len, paths), default=0)
    lines = [path.ljust(longest) + detail for path, detail in zip(paths, details, strict=True)]
    more = f"and {counted(len(files) - len(hottest), 'more file')}" if files[_MOST_FILES:] else ""
    return lines + wrapped([" · ".join(filter(None, (more, wording.net_diff(state))))], width)


def _sessions(state: RunState) -> list[str]:
    rows = [wording.session_row(number, session) for number, session in enumerate(sessions(state), 1)]
    if len(rows) > _MOST_SESSIONS:
        gap = [f"… {len(rows) - _MOST_SESSIONS + 1} more", *[""] * (len(wording.SESSION_COLUMNS) - 1)]
        rows = [*rows[: _MOST_SESSIONS - 2], gap, rows[-1]]
    return drawing.columns([wording.SESSION_COLUMNS, *rows]) if rows else []


def _findings(state: RunState, width: int) -> list[str]:
    found = [finding for finding in findings(state) if finding.kind != "end"]  # the headline has the end
    shown = sorted(found, key=lambda finding: finding.kind in _MINOR_FINDINGS)[:_MOST_FINDINGS]
    lines = []
    for finding in sorted(shown, key=lambda finding: finding.position):
        clock = f"{format_clock(finding.at)}  " if finding.at else ""
        text = f"{finding.text[:-1]}: {one_line(finding.command, 40)}" if finding.command else finding.text
        lines += wrapped([clock + text], width, len(clock))
    if left := len(found) - len(shown):
        lines.append(f"and {left} more; see flipwatch replay")
    return lines


def _tail(text: str, width: int) -> str:
    """The end of a path says more than its start."""
    return text if len(text) <= width else "…" + text[1 - width :]
