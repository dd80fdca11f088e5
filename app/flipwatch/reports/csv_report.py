"""A row for each model call, for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from flipwatch.analysis.state import RunState
from flipwatch.model.text import one_line
from flipwatch.reports.json_report import utc

Cell = str | float | None

_COLUMNS = (
    *("call", "time", "session", "kind", "subagent", "model", "context"),
    *("input", "cache_read", "cache_write", "output", "equivalent", "cost_usd", "accuracy", "files"),
)
_FORMULA = re.compile(r'[ "]*[=+@-]')
_LONGEST_CELL = 32_000


def render(state: RunState) -> str:
    return table(_COLUMNS, _rows(state))


def table(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return out.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet shows text after an apostrophe as it is. Some of them split a row at semicolons."""
    pieces = one_line(text, _LONGEST_CELL).split(";")
    return ";".join(f"'{piece}" if _FORMULA.match(piece) else piece for piece in pieces)


def _rows(state: RunState) -> Iterator[list[Cell]]:
    edited: dict[int, list[str]] = {}
    for file in state.files.by_path.values():
        for index in {max(mark.moment.call, 0) for mark in file.marks if mark.by_agent}:
            edited.setdefault(index, []).append(file.path)
    for index, charge in enumerate(state.spend.charges()):
        call, usage = charge.call, charge.call.usage
        listed = index < len(state.spend.calls)
        prompt = (usage.input, usage.cache_read, usage.cache_write)
        yield [
            index + 1 if listed else None,
            utc(call.at),
            call.session,
            call.kind if listed else "unlisted",
            call.subagent,
            call.model,
            call.prompt_size or None if listed else None,
            *(prompt if usage.context or call.accuracy != "estimated" else (None, None, None)),
            usage.output,
            round(usage.equivalent(state.limits.cache_weight), 1),
            None if charge.dollars is None else f"{charge.dollars:.6f}",
            call.accuracy,
            "; ".join(sorted(edited.get(index, ()))),
        ]
