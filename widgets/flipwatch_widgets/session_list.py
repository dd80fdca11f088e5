"""Runs and sessions to choose from."""

from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from flipwatch_widgets.drawing import Tone, fit, keep_end, toned
from flipwatch_widgets.row_list import RowList

_ROOMY = 110


@dataclass(frozen=True)
class SessionRow:
    state: str
    agent: str
    age: str
    id: str
    folder: str = ""
    tokens: str = ""
    dollars: str = ""
    context: str = ""
    flags: str = ""
    tone: Tone = "quiet"
    flag_tone: Tone = "quiet"


class SessionList(RowList[SessionRow]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "jump(0)"),
        Binding("end", "jump(1)"),
    ]

    heading = SessionRow("State", "Agent", "Last seen", "Id", "Folder", "Tokens", "Cost", "Context", "Alerts")

    def draw_row(self, row: SessionRow, width: int) -> Content:
        left = fit(toned(row.state, row.tone), 10) + " " + fit(Content(row.agent), 12)
        right = Content(f"{row.tokens:>7}{row.dollars:>9}")
        if width >= _ROOMY:
            left += fit(toned(f" {row.id}", "quiet"), 11)
            right += f"{row.context:>9}"
        right += toned(f"{row.age:>11}  ", "quiet") + fit(toned(row.flags, row.flag_tone), 6)
        room = width - left.cell_length - right.cell_length
        return left + fit(Content(keep_end(row.folder, max(1, room - 1))), room) + right

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.size.height)

    def action_jump(self, share: int) -> None:
        self.move_to(share * len(self.rows))
