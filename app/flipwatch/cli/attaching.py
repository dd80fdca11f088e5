"""Work out what `flipwatch watch` was pointed at, and attach to it."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from flipwatch.agents.formats import recognise_file
from flipwatch.agents.log_format import Session
from flipwatch.analysis.state import RunState
from flipwatch.cli.outputs import check_outputs
from flipwatch.cli.supervising import conclude, settings_from, show_live, supervise
from flipwatch.cli.terminal import say
from flipwatch.discovery.targets import target_for
from flipwatch.model.commands import SetLimits
from flipwatch.model.errors import UserError
from flipwatch.model.limits import Limits
from flipwatch.reports import narration
from flipwatch.runs.feed import Feed
from flipwatch.runs.opening import RunFeed, is_journal, resolve
from flipwatch.runs.store import StoredRun, stored_runs
from flipwatch.settings.config import LIMIT_PARSERS, Values, configured, given, limits_from
from flipwatch.supervisor.attached import PAUSE_CAUTION, AttachedAgent, Target
from flipwatch.supervisor.observing import ObservingFeed

_FOLLOW_SECONDS = 0.1
_OUTPUTS = ("on_event", "report", "journal")


def attach(source: str | StoredRun | Session | None, pid: int | None, flags: Values) -> int:
    found = resolve(source) if isinstance(source, str) else source
    if found is None and pid is None:
        found = _live_run_here()
    if isinstance(found, StoredRun):
        return _watch_run(found, flags)
    if isinstance(found, Path):
        if is_journal(found):
            raise UserError(f"{found} is a copy of a journal; `flipwatch replay` opens it")
        found = recognise_file(found)
    if not (target := target_for(found, pid)):
        raise UserError("no agent is running in this folder; start one, or name a log, a run or --pid")
    for run in stored_runs():
        if target.session and run.is_live() and target.session.id in run.session_ids:
            return _watch_run(run, flags)  # one agent has one supervisor
    return _watch_agent(target, flags)


def _live_run_here() -> StoredRun | None:
    runs = [run for run in stored_runs() if run.is_live() and run.belongs_to(Path.cwd())]
    return max(runs, key=lambda run: run.created, default=None)


def _watch_run(run: StoredRun, flags: Values) -> int:
    if output := next((name for name in _OUTPUTS if flags.get(name)), None):
        raise UserError(f"--{output.replace('_', '-')} cannot be added to a run that has started")
    feed = RunFeed(run)
    if changes := {name: flags[name] for name in LIMIT_PARSERS if flags.get(name) is not None}:
        current, wanted = RunState().apply_all(RunFeed(run).read()).limits, limits_from(changes)
        reply = feed.send(SetLimits(replace(current, **{name: getattr(wanted, name) for name in changes})))
        say(reply.text)
    return _follow(feed) if _is_headless(flags) else show_live(feed)


def _watch_agent(target: Target, flags: Values) -> int:
    """Only a flag turns watching into enforcing: an agent is never stopped by a setting meant for `run`."""
    values, warnings = configured(flags, target.cwd)
    headless = _is_headless(values)
    limits = limits_from(values, on_budget="kill" if headless else "pause")
    asked = limits_from(given(flags))
    if not (asked.capped or asked.on_oscillation != "warn" or asked.rotate_at):
        limits, warnings = Limits(cache_weight=limits.cache_weight, on_budget=limits.on_budget), []
    acts = (limits.capped and limits.on_budget != "warn") or limits.on_oscillation in ("pause", "kill")
    if acts and target.hands_off:
        raise UserError(
            f"the limit could not be enforced. {target.hands_off} For alerts only, add --on-budget warn"
        )
    subject = AttachedAgent(target)
    settings = settings_from(values, limits, [*warnings, *_cautions(subject, limits)])
    logs = [target.session.path] if target.session else []
    check_outputs([settings.report, settings.journal], logs, target.cwd)
    if acts or any(map(flags.get, _OUTPUTS)) or (headless and limits.capped):
        return supervise(lambda *_: subject, settings, "headless" if headless else "screen")
    feed = ObservingFeed(subject, settings)
    return _follow(feed) if headless else show_live(feed)


def _cautions(subject: AttachedAgent, limits: Limits) -> Iterator[str]:
    if subject.is_shell_job and (
        (limits.capped and limits.on_budget == "pause") or limits.on_oscillation == "pause"
    ):
        yield f"The agent will be paused at its limit. {PAUSE_CAUTION}"


def _is_headless(values: Values) -> bool:
    return bool(values.get("headless")) or not os.isatty(1)


def _follow(feed: Feed) -> int:
    """Print a feed's progress until it ends, or until Ctrl-C."""
    state, alerts, spent = RunState(), 0, None
    with closing(feed), suppress(KeyboardInterrupt):
        while not state.apply_all(feed.read()).end:
            for alert in state.alerts[alerts:]:
                say(narration.news(alert, state) or "")
            if state.spent != spent:
                say(narration.progress(state))
            alerts, spent = len(state.alerts), state.spent
            time.sleep(_FOLLOW_SECONDS)
    return conclude(state) if state.end else 0
