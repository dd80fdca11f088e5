"""The plain lists, each a kind of row and how to draw it: findings, a file's versions, and sessions."""

from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from flipwatch_widgets.drawing import Tone, fit, keep_end, letters, line_counts, toned
from flipwatch_widgets.row_list import RowList

_ROOMY = 110


@dataclass(frozen=True)
class FindingRow:
    clock: str
    symbol: str
    tone: Tone
    text: str


class FindingList(RowList[FindingRow]):
    empty = "Nothing stands out."

    def show(self, rows: tuple[FindingRow, ...]) -> None:
        self.set_title("Findings", str(len(rows)), "n next, N previous")
        self.set_rows(rows)

    def draw_row(self, row: FindingRow, width: int) -> Content:
        clock = toned(row.clock and f"{row.clock}  ", "quiet")
        return clock + toned(f"{row.symbol} ", row.tone, bold=True) + row.text


@dataclass(frozen=True)
class VersionRow:
    number: int
    clock: str = ""
    lines: tuple[int, int] | None = None
    """Added and removed."""
    design: str = ""
    remark: str = ""


class VersionList(RowList[VersionRow]):
    def draw_row(self, row: VersionRow, width: int) -> Content:
        line = Content(f"{row.number:>3} ") + fit(letters([row.design] if row.design else []), 2)
        if row.clock and width >= 40:
            line += toned(f"{row.clock}  ", "quiet")
        if row.lines:
            counts = line_counts(*row.lines) + " "
            line += fit(counts, max(counts.cell_length, 10))
        return line + toned(row.remark, "quiet")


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
