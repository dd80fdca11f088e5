"""The Edits panel: a row for each file, with time across."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from rich.cells import cell_len
from textual.content import Content

from flipwatch_widgets.drawing import DOT, FAINT, STYLES, Tone, fit, keep_end, letters, line_counts, toned
from flipwatch_widgets.row_list import RowList

FileState = Literal["calm", "settled", "wobbling", "oscillating"]

_SHADES = "▒▓█"
_HEAT_TONES: dict[FileState, Tone] = {"wobbling": "warning", "oscillating": "alarm"}
_WIDE = 124
"""From this width a row has room for its designs and what the flipping has cost."""


@dataclass(frozen=True)
class HeatRow:
    path: str
    times: tuple[float, ...]
    """When the agent edited it, rising."""
    outside: tuple[float, ...]
    """When anyone else did."""
    added: int
    removed: int
    state: FileState = "calm"
    designs: tuple[str, ...] = ()
    remark: str = ""


@dataclass(frozen=True)
class HeatView:
    rows: tuple[HeatRow, ...]
    span: float
    net_diff: tuple[int, int, str] | None
    """Lines added, lines removed, and in how many files."""


class Heatmap(RowList[HeatRow]):
    empty = "No edits yet."
    view: HeatView | None = None
    _columns = 0, 0, 0
    """The widest path, line counts and verdict."""

    def show(self, view: HeatView) -> None:
        if view == self.view:
            return
        self.view = view
        if view.rows != self.rows:
            self._replace_rows(view.rows)
        net = toned("net diff unknown", "quiet")
        if view.net_diff:
            added, removed, files = view.net_diff
            net = toned("net diff ", "quiet") + line_counts(added, removed) + toned(f" in {files}", "quiet")
        self.set_title("Edits", net, "time →")
        self.on_row_list_moved()

    def _replace_rows(self, rows: tuple[HeatRow, ...]) -> None:
        cursor = 0
        if self.cursor:  # at the top it stays on the worst file; elsewhere it stays with the user's choice
            path = self.rows[self.cursor].path
            cursor = next((i for i, row in enumerate(rows) if row.path == path), 0)
        notable = (row for row in rows if row.state != "calm" or row.remark)
        self._columns = (
            max((cell_len(row.path) for row in rows), default=0),
            max((len(f"{row.added:,}{row.removed:,}") + 3 for row in rows), default=0),
            max((_verdict(row, wide=True).cell_length for row in notable), default=0),
        )
        self.set_rows(rows)
        if cursor != self.cursor:
            self.move_to(cursor)

    def on_row_list_moved(self) -> None:
        row, parts = self.rows[self.cursor] if self.rows else None, []
        if row and self.size.width < _WIDE and row.state != "calm":
            parts += [letters(row.designs), Content(row.remark)]
        if len(self.rows) > self.size.height > 0:
            parts.append(Content(f"file {self.cursor + 1:,} of {len(self.rows):,}"))
        self.border_subtitle = DOT.join(part for part in parts if part) or None

    def on_resize(self) -> None:
        self.on_row_list_moved()

    def draw_row(self, row: HeatRow, width: int) -> Content:
        span = self.view.span if self.view else 1
        return _drawn(row, span, width, self._columns, wide=self.size.width >= _WIDE)


@lru_cache(maxsize=128)
def _drawn(row: HeatRow, span: float, width: int, columns: tuple[int, int, int], *, wide: bool) -> Content:
    (path_width, counts_width, verdict_width), edits = columns, len(row.times)
    figures = Content(f"{edits:>4} edit{' ' if edits == 1 else 's'}  ")
    figures += fit(line_counts(row.added, row.removed), counts_width)
    if verdict_width:
        figures += "  " + fit(_verdict(row, wide=wide), verdict_width if wide else 13)
    room = width - figures.cell_length - 2
    path_width = min(path_width, max(12, room * 3 // 5 if room < 70 else room * 2 // 5))
    folder, slash, name = keep_end(row.path, path_width).rpartition("/")
    path = toned(folder + slash, "quiet") + toned(name, "plain", bold=row.state == "oscillating")
    return fit(path, path_width) + "  " + _heat(row, span, room - path_width) + figures


def _heat(row: HeatRow, span: float, width: int) -> Content:
    edges = [span * x / width for x in range(width)] + [float("inf")]
    style = STYLES[_HEAT_TONES.get(row.state, "info")]
    cells = []
    for start, end in pairwise(edges):
        if count := bisect_left(row.times, end) - bisect_left(row.times, start):
            cells.append((_SHADES[min(count, len(_SHADES)) - 1], style))
        elif bisect_left(row.outside, end) - bisect_left(row.outside, start):
            cells.append(("○", STYLES["accent"]))
        else:
            cells.append(("·", FAINT))
    return Content.assemble(*cells).simplify()


def _verdict(row: HeatRow, *, wide: bool) -> Content:
    word = {
        "oscillating": toned("⇄ OSCILLATING", "alarm", bold=True),
        "wobbling": toned("~ wobbling", "warning"),
        "settled": toned("✓ settled", "good"),
    }.get(row.state)
    if word is None:
        return toned(row.remark, "quiet")
    if not wide:
        return word
    designs = letters(row.designs) + "  " if row.designs else Content()
    return designs + word + (f", {row.remark}" if row.remark else "")
