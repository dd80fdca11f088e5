"""Options that several commands share. They are parsed by the same rules as flipwatch.toml."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from flipwatch.settings.config import PARSERS

Function = TypeVar("Function", bound=Callable[..., Any])

LIMITS = {
    "--budget-tokens SIZE|none": "Equivalent tokens for the whole run, such as 150k or 2M.",
    "--cache-weight X": "What a cached token counts for, from 0 to 1.  [default: 0.1]",
    "--budget-usd X": "Dollars for the whole run, at list prices.",
    "--max-time TIME": "Time for the whole run, such as 45m or 2h.",
    "--max-edits-per-file N": "Edits that any one file may get.",
    "--on-budget pause|kill|warn": "At any limit.  [default: pause and ask on screen, otherwise kill]",
    "--on-oscillation warn|pause|rotate|kill": "When a file flips back and forth.  [default: warn]",
    "--rotate-at SIZE|auto": "Move to a fresh context, with a handoff, at this context size.",
    "--max-rotations N": "After this many the run goes on without more.  [default: 50]",
}
OUTPUTS = {
    "--headless": "No screen: progress goes to stderr. Implied when stdout is no terminal.",
    "--on-event COMMAND": "Run this with each alert, rotation and end as JSON on stdin.",
    "--report FILE": "Also write the final JSON report there.",
    "--journal FILE": "Also write the journal there.",
    "--with-content": "Keep prompts, output and file content in those two files.",
}


def settings_options(*tables: dict[str, str]) -> Callable[[Function], Function]:
    """Each key is an option, with its placeholder unless it is a switch. One that is not given is None."""

    def decorate(function: Function) -> Function:
        for usage, help in reversed([item for table in tables for item in table.items()]):
            flag, _, metavar = usage.partition(" ")
            if metavar:
                kind = _Parsed(PARSERS[flag[2:].replace("-", "_")], metavar)
                function = click.option(flag, type=kind, metavar=metavar, help=help)(function)
            else:
                function = click.option(flag, is_flag=True, default=None, help=help)(function)
        return function

    return decorate


class _Parsed(click.ParamType[object]):
    def __init__(self, parse: Callable[[str], object], metavar: str) -> None:
        self.name, self._parse = metavar, parse

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> object:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        words = [word for word in self.name.split("|") if word.islower()]
        kind = click.Path() if self.name == "FILE" else click.Choice(words)
        return kind.shell_complete(ctx, param, incomplete)


def complete_run(_context: click.Context, _parameter: click.Parameter, incomplete: str) -> list[str]:
    from flipwatch.runs.store import stored_runs

    return [name for name in ("last", *(run.id for run in stored_runs())) if name.startswith(incomplete)]
