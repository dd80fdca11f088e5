"""The Findings panel: the moments of a run that are worth a look."""

from dataclasses import dataclass

from textual.content import Content

from flipwatch_widgets.drawing import Tone, toned
from flipwatch_widgets.row_list import RowList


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
