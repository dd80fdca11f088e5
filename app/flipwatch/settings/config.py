"""Settings from flags, the project's flipwatch.toml and the user's, in that order."""

import math
import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from flipwatch.model.errors import UserError
from flipwatch.model.limits import Limits
from flipwatch.model.units import parse_dollars, parse_duration, parse_size
from flipwatch.pricing.prices import ModelSettings
from flipwatch.system.folders import repository_top

FILE_NAME = "flipwatch.toml"
NO_LIMIT = math.inf

Values = dict[str, Any]


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"{text!r} is not one of {', '.join(choices)}")
        return text.lower()

    return parse


def _or(word: str, meaning: object, parse: Callable[[str], object]) -> Callable[[str], object]:
    return lambda text: meaning if text.strip().lower() == word else parse(text)


def _weight(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (weight := float(text)) <= 1:
            return weight
    raise ValueError(f"{text!r} is not a weight from 0 to 1")


def _count(text: str) -> int:
    return 0 if text == "0" else parse_size(text)


def _switch(text: str) -> bool:
    return _one_of("true", "false")(text) == "true"


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (Path raises for an unknown user)


LIMIT_PARSERS: dict[str, Callable[[str], object]] = {
    "budget_tokens": _or("none", NO_LIMIT, parse_size),
    "cache_weight": _weight,
    "budget_usd": _or("none", NO_LIMIT, parse_dollars),
    "max_time": _or("none", NO_LIMIT, parse_duration),
    "max_edits_per_file": _or("none", NO_LIMIT, parse_size),
    "on_budget": _one_of("warn", "pause", "kill"),
    "on_oscillation": _one_of("warn", "rotate", "pause", "kill"),
    "rotate_at": _or("none", NO_LIMIT, _or("auto", "auto", parse_size)),
    "max_rotations": _count,
}
PARSERS: dict[str, Callable[[str], object]] = LIMIT_PARSERS | {
    **dict.fromkeys(("task", "agent", "agent_cmd", "on_event"), str),
    **dict.fromkeys(("task_file", "report", "journal"), _path),
    **dict.fromkeys(("headless", "interactive", "with_content"), _switch),
}
CAPS = ("budget_tokens", "budget_usd", "max_time", "max_edits_per_file")
_STRICTNESS = {"warn": 0, "rotate": 1, "pause": 2, "kill": 3}


@dataclass(frozen=True)
class Settings:
    limits: Limits = field(default_factory=Limits)
    models: Mapping[str, ModelSettings] = field(default_factory=dict)
    on_event: str | None = None
    report: Path | None = None
    journal: Path | None = None
    with_content: bool = False
    warnings: tuple[str, ...] = ()


def given(flags: Values) -> Values:
    """An option that the user left out is None."""
    return {name: value for name, value in flags.items() if value is not None}


def configured(flags: Values, folder: Path) -> tuple[Values, list[str]]:
    """Every value that was set anywhere, and a warning for each one of the project's that was overruled."""
    flags = given(flags)
    own, path = config_files(folder)
    user = _read(own)
    project = _read(path) if path else {}
    if private := next((name for name in project if name not in (*LIMIT_PARSERS, "models")), None):
        raise UserError(f"{path}: only your own {FILE_NAME} or a flag may set {private.replace('_', '-')}")
    looser = [name for name in project if name not in flags and _loosens(name, project[name], user | flags)]
    project = {name: value for name, value in project.items() if name not in looser}
    models = user.get("models", {}) | project.get("models", {})
    warnings = [
        f"Ignoring {name.replace('_', '-')} in {path}: it would loosen your limits." for name in looser
    ]
    # The project's other caps add to the backstop, because a huge one would otherwise lift it.
    capped = "budget_tokens" in project or any(cap in user or cap in flags for cap in CAPS)
    return user | project | flags | {"models": models, "needs_backstop": not capped}, warnings


def limits_from(values: Values, **defaults: Any) -> Limits:
    chosen = defaults | {name: values[name] for name in LIMIT_PARSERS if name in values}
    return Limits(**{name: value for name, value in chosen.items() if value != NO_LIMIT})


def _loosens(name: str, value: Any, own: Values) -> bool:
    """The agent can write the project's file."""
    match name:
        case "models":
            return bool(own.get("budget_usd", NO_LIMIT) != NO_LIMIT)
        case "cache_weight":
            return bool(value < own.get(name, Limits().cache_weight))
        case "on_budget":
            return _STRICTNESS[value] < _STRICTNESS[own.get(name, "pause")]
        case "on_oscillation":
            return _STRICTNESS[value] < _STRICTNESS[own.get(name, "warn")]
        case "rotate_at":
            return name in own and value != own[name] and ("auto" in (value, own[name]) or value > own[name])
    return bool(value > own.get(name, NO_LIMIT) or (value == NO_LIMIT and name not in own))


def config_files(folder: Path) -> tuple[Path, Path | None]:
    """The user's and the project's."""
    return Path(platformdirs.user_config_dir("flipwatch")) / FILE_NAME, _project_file(folder)


def _project_file(folder: Path) -> Path | None:
    """In the folder, or above it within its repository."""
    top = repository_top(folder)
    paths = (each / FILE_NAME for each in (folder, *folder.parents) if each.is_relative_to(top))
    return next((path for path in paths if path.is_file()), None)


def _read(path: Path) -> Values:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        return dict(_parse(key, value) for key, value in table.items())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}") from error


def _parse(key: str, value: object) -> tuple[str, object]:
    name = key.replace("-", "_")
    try:
        if name == "models":
            return name, msgspec.convert(value, dict[str, ModelSettings])
        if name not in PARSERS:
            raise ValueError("unknown key")
        if isinstance(value, list | dict):
            raise ValueError("expected a single value")
        return name, PARSERS[name](str(value))
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from error
