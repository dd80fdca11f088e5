"""Decide what holds, from the flags, the user's file and the project's. No file is read here."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from flipwatch.model.errors import UserError
from flipwatch.model.limits import BACKSTOP_TOKENS
from flipwatch.settings.schema import NO_LIMIT, OPTIONS, Settings, spelled

_IGNORED = "Ignoring {} in the project's flipwatch.toml: it would loosen your limits."
_ALTERNATIVES = (("task", "task_file"), ("interactive", "headless"))


class Mode(NamedTuple):
    command: Literal["run", "watch", "review"]
    has_terminal: bool = False


def resolve(flags: Settings, user: Settings, project: Settings, mode: Mode) -> Settings:
    """Flags beat both files. The agent can write the project's file, so that can only tighten."""
    own = _own(flags, user, mode)
    base = replace(own, own=own, on_budget=own.on_budget or ("pause" if own.display == "screen" else "kill"))
    if mode.command == "run" and own.budget_tokens is None and not own.limits.capped:
        base = replace(base, budget_tokens=BACKSTOP_TOKENS, is_backstop=True)
    if base.is_backstop and base.interactive and project.limits.capped:
        base = replace(base, budget_tokens=None, is_backstop=False)  # there it would only have warned
    settings = _tightened(base, project, flags)
    if settings.is_backstop and settings.interactive:
        return replace(settings, on_budget="warn")
    asked = flags.limits
    if mode.command == "watch" and not (asked.capped or asked.on_oscillation != "warn" or asked.rotate_at):
        # An agent that we did not start is never stopped by a setting that was meant for `run`.
        unasked = settings.limit_changes.named.keys() - {"cache_weight", "on_budget"}
        return replace(_without(settings, unasked), warnings=())
    return settings


def _own(flags: Settings, user: Settings, mode: Mode) -> Settings:
    for one, other in _ALTERNATIVES:
        if getattr(flags, one) or getattr(flags, other):
            user = _without(user, (one, other))
        if getattr(flags, one) and getattr(flags, other):
            raise UserError(f"give either --{spelled(one)} or --{spelled(other)}, not both")
    own = replace(user, **flags.given)
    if not (own.interactive and mode.command == "run"):
        return replace(own, interactive=False, headless=own.headless or not mode.has_terminal)
    if own.headless:
        raise UserError("your flipwatch.toml sets both interactive and headless; choose one")
    return own


def _without(settings: Settings, names: Iterable[str]) -> Settings:
    not_given: dict[str, Any] = {name: None for name in names if name in OPTIONS}
    return replace(settings, **not_given)


def _tightened(base: Settings, project: Settings, flags: Settings) -> Settings:
    looser = [name for name in _looser(project, base) if name not in flags.given]
    accepted = _without(project, [*flags.given, *looser]).given
    return replace(
        base,
        **accepted,
        models=base.models if "models" in looser else {**base.models, **project.models},
        is_backstop=base.is_backstop and "budget_tokens" not in accepted,
        warnings=tuple(_IGNORED.format(spelled(name)) for name in looser),
    )


def _looser(project: Settings, base: Settings) -> Iterator[str]:
    for name, value in project.given.items():
        loosens, in_force = OPTIONS[name].loosens, getattr(base.limits, name, None)
        lifts = value == NO_LIMIT and getattr(base, name) != NO_LIMIT
        if not loosens or lifts or loosens(value, NO_LIMIT if in_force is None else in_force):
            yield name
    if project.models and base.limits.budget_usd:
        yield "models"
