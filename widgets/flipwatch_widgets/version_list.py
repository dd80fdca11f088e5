"""One file's versions, in order."""

from dataclasses import dataclass

from textual.content import Content

from flipwatch_widgets.drawing import fit, letters, line_counts, toned
from flipwatch_widgets.row_list import RowList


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
