"""The Edits panel."""

from collections.abc import Sequence
from itertools import groupby
from math import ceil, log

from flipwatch.analysis.edits.files import FileHistory
from flipwatch.analysis.state import RunState
from flipwatch.model.text import one_line
from flipwatch.model.units import counted, format_size
from flipwatch_widgets.heatmap import FileState, HeatRow, HeatView

_DESIGNS_SHOWN = 6
_SPAN_STEP = 1.03
"""The time axis grows in steps, so that the heat does not shimmer with every event."""


class HeatRows:
    """Builds a file's row again only when it has changed."""

    def __init__(self, busy_time: Sequence[float]) -> None:
        self._busy_time = busy_time
        self._built: dict[str, tuple[object, HeatRow]] = {}
        self.paths: list[str] = []
        """Of the rows last built, as the run's state spells them."""

    def view_of(self, state: RunState) -> HeatView:
        files, net, spent = state.files.ranked(), state.net_diff, state.spent
        self.paths = [file.path for file in files]
        return HeatView(
            tuple(self._row(file, spent) for file in files),
            _SPAN_STEP ** ceil(log(self._busy_time[state.position] or 1, _SPAN_STEP)),
            (net.added, net.removed, counted(net.files, "file")) if net else None,
        )

    def _row(self, file: FileHistory, spent: float) -> HeatRow:
        remark = ""
        if file.state != "calm" and file.flipping_since:
            remark = f"{format_size(spent - file.flipping_since.moment.spent)} spent since"
        key = len(file.marks), file.state, remark
        known = self._built.get(file.path)
        if known is None or known[0] != key:
            known = self._built[file.path] = key, self._build(file, remark)
        return known[1]

    def _build(self, file: FileHistory, remark: str) -> HeatRow:
        times: dict[bool, list[float]] = {True: [], False: []}
        for mark in file.marks:
            times[mark.by_agent].append(self._busy_time[mark.moment.position + 1])
        state: FileState = "settled" if file.state == "calm" and file.worst == "oscillating" else file.state
        outside = f"○ {len(times[False]):,} outside" if times[False] else ""
        designs = [letter for letter, _ in groupby(mark.design for mark in file.marks if mark.design)]
        return HeatRow(
            one_line(file.path, 1000),
            tuple(times[True]),
            tuple(times[False]),
            file.added,
            file.removed,
            state,
            () if state == "calm" else tuple(designs[-_DESIGNS_SHOWN:]),
            remark or outside or ("generated" if file.generated else ""),
        )
