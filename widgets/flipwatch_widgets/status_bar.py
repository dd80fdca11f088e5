"""The top line: who is running, in what state, doing what, and where."""

from dataclasses import dataclass

from textual.content import Content

from flipwatch_widgets.drawing import DOT, STYLES, Tone, fit, keep_end, toned
from flipwatch_widgets.panel import Drawing


@dataclass(frozen=True)
class Status:
    word: str
    tone: Tone
    agent: str = ""
    session: str = ""
    stopwatch: str = ""
    doing: str = ""
    folder: str = ""


class StatusBar(Drawing[Status]):
    def draw(self, view: Status, width: int, height: int) -> Content:
        state = Content.styled(f" {view.word} ", f"bold $background on {STYLES[view.tone]}")
        if view.stopwatch:
            state += toned(f" {view.stopwatch}", "plain", bold=True)
        who = DOT.join(Content(part) for part in (view.agent, view.session) if part)
        left = Content("  ").join(
            part for part in (toned("flipwatch", "info", bold=True), who, state) if part
        )
        spare = width - left.cell_length - 2
        room = min(spare, max(spare // 3, spare - len(view.doing) - 3))
        folder = toned(keep_end(view.folder, room) if room >= 8 else "", "quiet")
        if view.doing:
            left += (DOT if view.stopwatch else Content("  ")) + view.doing
        return fit(left, width - folder.cell_length - 2) + "  " + folder
