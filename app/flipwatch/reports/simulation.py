"""What rotation would have saved, for `flipwatch simulate`."""

from collections.abc import Iterator
from typing import Literal

from msgspec.structs import asdict

from flipwatch.analysis.cost.simulation import Result, RotateAt, Simulation
from flipwatch.analysis.state import RunState
from flipwatch.model.errors import UserError
from flipwatch.model.units import counted, format_size
from flipwatch.reports import csv_report, drawing, json_report
from flipwatch.reports.drawing import NARROWEST, wrapped

ASSUMPTION = "This assumes the same calls, not the same quality: a fresh session may work better or worse."
_CSV_COLUMNS = (
    *("call", "time", "actual_context", "actual_equivalent"),
    *("simulated_context", "simulated_equivalent", "simulated_session"),
)
_TABLE_ROWS = 6
_PLOT_HEIGHT = 11


def render(
    state: RunState, rotate_at: RotateAt, format: Literal["text", "json", "csv"], width: int = 100
) -> str:
    """Without `rotate_at`, the best threshold in hindsight is shown."""
    if not state.context.points:
        raise UserError("rotation cannot be simulated: this log does not give the context of each call")
    sweep = Sweep(state, rotate_at)
    match format:
        case "json":
            return json_report.dumps(sweep.document())
        case "csv":
            return csv_report.table(_CSV_COLUMNS, sweep.calls())
        case "text":
            return "\n".join(sweep.lines(max(width, NARROWEST))) + "\n"


def _name(rotate_at: RotateAt) -> str:
    return format_size(rotate_at) if isinstance(rotate_at, int) else rotate_at or "never"


class Sweep:
    def __init__(self, state: RunState, rotate_at: RotateAt) -> None:
        self._state, self._simulation = state, Simulation(state)
        self._costs = {size: self._simulation.run(size).equivalent for size in self._simulation.thresholds()}
        # Of thresholds that cost the same, the highest rotates least.
        self._best = min(self._costs, key=lambda size: (round(self._costs[size]), -size))
        self._rotate_at: RotateAt = rotate_at or self._best
        self._chosen = self._simulation.run(self._rotate_at)

    def document(self) -> json_report.Json:
        simulation, fit = self._simulation, self._simulation.fit()
        return {
            "schema": json_report.SCHEMA,
            "actual_equivalent": round(simulation.actual),
            **self._figures(self._chosen),
            "best_rotate_at": self._best,
            "fit": asdict(fit) if fit else dict.fromkeys(("slope", "intercept", "r2")),
            "calls": len(simulation.steps),
            "floor": self._state.context.floor,
            "rotation_cost": {
                name: value if isinstance(value, bool) else round(value)
                for name, value in asdict(simulation.rotation).items()
            },
            "thresholds": [self._figures(result) for result in self._table()],
            "assumption": ASSUMPTION,
        }

    def calls(self) -> Iterator[list[csv_report.Cell]]:
        result, session = self._chosen, 1
        rotated_before = set(result.rotated_before)
        for index, step in enumerate(self._simulation.steps):
            session += index in rotated_before
            time = json_report.utc(self._state.spend.calls[step.call].call.at)
            simulated = round(result.contexts[index]), round(result.costs[index], 1)
            yield [step.call + 1, time, step.size, round(step.cost, 1), *simulated, session]

    def lines(self, width: int) -> list[str]:
        header = ("rotate at", "rotations", "mean context", "cost per call", "total", "saving")
        lines = [*wrapped(self._conclusion(), width), ""]
        lines += drawing.columns([header, *map(self._row, self._table())])
        if len(self._costs) > 1:
            per_call = [(size, cost / len(self._simulation.steps)) for size, cost in self._costs.items()]
            lines += ["", "Cost per call by threshold"]
            lines += drawing.plot(per_call, width, _PLOT_HEIGHT, format_size)
        return [*lines, "", *wrapped([self._fit(), self._rotation_cost(), ASSUMPTION], width)]

    def _table(self) -> list[Result]:
        sizes = list(self._costs)
        spread = sizes[: -1 : max(len(sizes) // _TABLE_ROWS, 1)]
        given = [self._rotate_at] if isinstance(self._rotate_at, int) else []
        rows: list[RotateAt] = [*sorted({*spread, *given, self._best}), "auto", None]
        return [self._simulation.run(size) for size in rows]

    def _saving(self, result: Result) -> float:
        return 1 - result.equivalent / actual if (actual := self._simulation.actual) else 0

    def _figures(self, result: Result) -> json_report.Json:
        return {
            "rotate_at": result.rotate_at,
            "simulated_equivalent": round(result.equivalent),
            "rotations": result.rotations,
            "mean_context": round(result.mean_context),
            "equivalent_per_call": round(result.equivalent / len(result.costs)),
            "saving": round(self._saving(result), 4) + 0.0,  # never -0.0
        }

    def _row(self, result: Result) -> list[str]:
        size = result.rotate_at
        mark = " (best)" if size == self._best else " (given)" if size == self._rotate_at else ""
        sizes = result.mean_context, result.equivalent / len(result.costs), result.equivalent
        saving = f"{self._saving(result):z.0%}"
        return [_name(size) + mark, f"{result.rotations:,}", *map(format_size, sizes), saving]

    def _conclusion(self) -> list[str]:
        result, simulation, state = self._chosen, self._simulation, self._state
        size, actual = _name(self._rotate_at), f"{format_size(simulation.actual)} equivalent tokens"
        best = self._rotate_at == self._best
        if not best and isinstance(self._rotate_at, int) and self._rotate_at <= simulation.rotation.start:
            start = format_size(simulation.rotation.start)
            return [f"A fresh session starts at {start}, so a threshold of {size} cannot rotate this run."]
        if not (result.rotations or state.rotations):
            why = "No threshold makes this run cheaper" if best else f"The run never rotates at {size}"
            return [f"{why}: it spent {actual} in {counted(len(result.costs), 'call')}."]
        saving = self._saving(result)
        sentences = [
            f"Rotating at {size} would have {'saved' if saving >= 0 else 'added'} {abs(saving):.0%}: "
            f"{format_size(result.equivalent)} instead of {actual}, "
            f"with {counted(result.rotations, 'rotation')}."
        ]
        if result.rotations > state.limits.max_rotations:
            sentences.append(f"That needs --max-rotations {result.rotations}.")
        return sentences

    def _fit(self) -> str:
        if not (fit := self._simulation.fit()):
            return "Fit: too few different calls."
        intercept = f"{'+' if fit.intercept >= 0 else '−'} {abs(fit.intercept):,.0f}"
        return f"Fit: cost per call = {fit.slope:.4f} × context {intercept} (R² {fit.r2:.2f})."

    def _rotation_cost(self) -> str:
        cost, floor = self._simulation.rotation, self._state.context.floor or 0
        resumed = f" The first {format_size(floor)} is taken for a resumed history."
        return (
            f"Each rotation pays for a summary call, {format_size(cost.start)} of floor and handoff "
            f"({format_size(cost.uncached)} uncached) and {format_size(cost.rereading)} of re-reading, "
            f"as {'measured in' if cost.measured else 'estimated from'} this run."
        ) + (resumed if cost.start < floor else "")
