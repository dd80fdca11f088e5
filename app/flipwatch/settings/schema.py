"""Every option, declared once. The command line, flipwatch.toml and the help are all made from here."""

# ruff: noqa: RUF009 (each helper returns a dataclass field)

import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from operator import gt, lt
from pathlib import Path
from typing import Any, Literal, NamedTuple

from flipwatch.model.limits import Action, LimitChanges, Limits
from flipwatch.model.units import parse_dollars, parse_duration, parse_size
from flipwatch.pricing.prices import ModelSettings

NO_LIMIT = math.inf
Group = Literal["limit", "launch", "output"]
Parser = Callable[[str], object]
Display = Literal["screen", "headless", "interactive"]


class Option(NamedTuple):
    group: Group
    placeholder: str
    """Empty for a switch."""
    parse: Parser
    help: str
    loosens: Callable[[Any, Any], bool] | None = None
    """Whether a limit's first value allows more than its second."""


def _option(*details: Any) -> Any:
    return field(default=None, metadata={"option": Option(*details)})


def _one_of(*choices: str) -> Parser:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"{text!r} is not one of {', '.join(choices)}")
        return text.lower()

    return parse


def _or(word: str, meaning: object, parse: Parser) -> Parser:
    return lambda text: meaning if text.strip().lower() == word else parse(text)


def _weight(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (weight := float(text)) <= 1:
            return weight
    raise ValueError(f"{text!r} is not a weight from 0 to 1")


def _cap(placeholder: str, parse: Parser, help: str) -> Any:
    return _option("limit", placeholder, _or("none", NO_LIMIT, parse), help, gt)


def _action(mildest_first: str, help: str) -> Any:
    rank = mildest_first.split("|")
    return _option("limit", mildest_first, _one_of(*rank), help, lambda a, b: rank.index(a) < rank.index(b))


def _rotates_later(one: Any, other: Any) -> bool:
    return other != NO_LIMIT and one != other and ("auto" in (one, other) or one > other)


def _switch(group: Group, help: str) -> Any:
    return _option(group, "", lambda text: _one_of("true", "false")(text) == "true", help)


def _file(group: Group, help: str) -> Any:
    # Path.expanduser raises for an unknown user.
    return _option(group, "FILE", lambda text: Path(os.path.expanduser(text)).absolute(), help)  # noqa: PTH111


@dataclass(frozen=True)
class Settings:
    """What the flags say, what one file says, or what `resolve` makes of them. None is "not given"."""

    budget_tokens: float | None = _cap(
        "SIZE|none", parse_size, "Equivalent tokens for the whole run, such as 150k or 2M."
    )
    cache_weight: float | None = _option(
        "limit", "X", _weight, "What a cached token counts for, from 0 to 1.  [default: 0.1]", lt
    )
    budget_usd: float | None = _cap("X", parse_dollars, "Dollars for the whole run, at list prices.")
    max_time: float | None = _cap("TIME", parse_duration, "Time for the whole run, such as 45m or 2h.")
    max_edits_per_file: float | None = _cap("N", parse_size, "Edits that any one file may get.")
    on_budget: Action | None = _action(
        "warn|pause|kill", "At any limit.  [default: pause and ask on screen, otherwise kill]"
    )
    on_oscillation: Action | None = _action(
        "warn|rotate|pause|kill", "When a file flips back and forth.  [default: warn]"
    )
    rotate_at: float | Literal["auto"] | None = _option(
        "limit",
        "SIZE|auto",
        _or("none", NO_LIMIT, _or("auto", "auto", parse_size)),
        "Move to a fresh context, with a handoff, at this context size.",
        _rotates_later,
    )
    max_rotations: int | None = _option(
        "limit",
        "N",
        _or("0", 0, parse_size),
        "After this many the run goes on without more.  [default: 50]",
        gt,
    )

    task: str | None = _option(
        "launch", "TEXT", str, "The task. It replaces {task} in the command, always as text."
    )
    task_file: Path | None = _file("launch", "Read the task from this file.")
    agent_cmd: str | None = _option(
        "launch", "STRING", str, "The command as one shell string, instead of -- COMMAND."
    )
    agent: str | None = _option(
        "launch", "NAME", str, "The agent's kind, where the command does not show it."
    )
    interactive: bool | None = _switch(
        "launch", "The agent keeps this terminal; `flipwatch watch` in another pane shows the run."
    )

    no_hooks: bool | None = _switch("launch", "Add no hook to the agent: limits are held by signals alone.")

    headless: bool | None = _switch(
        "output", "No screen: progress goes to stderr. Implied when stdout is no terminal."
    )
    on_event: str | None = _option(
        "output", "COMMAND", str, "Run this with each alert, rotation and end as JSON on stdin."
    )
    report: Path | None = _file("output", "Also write the final JSON report there.")
    journal: Path | None = _file("output", "Also write the journal there.")
    with_content: bool | None = _switch("output", "Keep prompts, output and file content in those two files.")

    models: Mapping[str, ModelSettings] = field(default_factory=dict)
    """Only a file sets these."""

    # Only `resolve` sets the rest.
    warnings: tuple[str, ...] = ()
    is_backstop: bool = False
    """The token budget is ours, and not one that was given."""
    own: "Settings | None" = None
    """What the user gave, without the project's file."""

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name in OPTIONS if (value := getattr(self, name)) is not None}

    @property
    def limit_changes(self) -> LimitChanges:
        named = {name: value for name, value in self.given.items() if OPTIONS[name].group == "limit"}
        return LimitChanges({name: None if value == NO_LIMIT else value for name, value in named.items()})

    @property
    def limits(self) -> Limits:
        return self.limit_changes.over(Limits())

    @property
    def display(self) -> Display:
        return "interactive" if self.interactive else "headless" if self.headless else "screen"


OPTIONS: dict[str, Option] = {it.name: it.metadata["option"] for it in fields(Settings) if it.metadata}


def spelled(name: str) -> str:
    """An option's name as users write it."""
    return name.replace("_", "-")
