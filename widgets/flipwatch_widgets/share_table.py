"""A table in which each row has a bar for its share of the whole."""

from dataclasses import dataclass

from rich.cells import cell_len
from textual.content import Content

from flipwatch_widgets.drawing import NEWLINE, Drawing, Panel, fit, toned


@dataclass(frozen=True)
class ShareRow:
    label: str
    share: float
    figures: tuple[str, ...]


@dataclass(frozen=True)
class Shares:
    title: str
    headings: tuple[str, ...]
    rows: tuple[ShareRow, ...]
    remark: str = ""


class ShareTable(Panel, Drawing[Shares]):
    def view_changed(self, view: Shares) -> None:
        self.set_title(view.title, view.remark)
        self.styles.height = len(view.rows) + 3

    def draw(self, view: Shares, width: int, height: int) -> Content:
        if not view.rows:
            return toned("Nothing has been measured.", "quiet")
        columns = zip(view.headings, *(row.figures for row in view.rows), strict=True)
        widths = [max(map(len, column)) + 2 for column in columns]
        room = width - sum(widths) - 5
        label_width = min(max(24, *(cell_len(row.label) + 2 for row in view.rows)), room * 3 // 4)
        bar_width, largest = room - label_width, max(row.share for row in view.rows) or 1

        def figures(cells: tuple[str, ...]) -> str:
            return "".join(cell.rjust(size) for cell, size in zip(cells, widths, strict=True))

        rows = (
            fit(Content(row.label), label_width - 1)
            + fit(toned(" " + "━" * round(row.share / largest * bar_width), "info"), bar_width + 1)
            + toned(f"{row.share:>5.0%}", "quiet")
            + figures(row.figures)
            for row in view.rows
        )
        return NEWLINE.join([toned(figures(view.headings).rjust(width), "quiet"), *rows])
