"""Work out what `flipwatch watch` was pointed at, and attach to it."""

import asyncio
import os
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from flipwatch.agents.formats import recognise_file
from flipwatch.agents.log_format import Session
from flipwatch.analysis.state import RunState
from flipwatch.cli.outputs import check_outputs
from flipwatch.cli.supervising import conclude, show_live, supervise
from flipwatch.cli.terminal import say
from flipwatch.discovery.targets import Target, target_for
from flipwatch.model.commands import SetLimits
from flipwatch.model.errors import UserError
from flipwatch.reports import narration
from flipwatch.runs.feed import Feed, is_journal, resolve
from flipwatch.runs.journal import read_journal
from flipwatch.runs.live_run import LiveRun
from flipwatch.runs.store import StoredRun, stored_runs
from flipwatch.settings.files import settings_for
from flipwatch.settings.schema import Settings, spelled
from flipwatch.supervisor.agent.attached import AttachedAgent
from flipwatch.supervisor.observing import ObservingFeed

_GATHER_SECONDS = 0.1
_OUTPUTS = ("on_event", "report", "journal")


def attach(source: str | StoredRun | Session | None, pid: int | None, flags: Settings) -> int:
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


def _watch_run(run: StoredRun, flags: Settings) -> int:
    if output := next((name for name in _OUTPUTS if name in flags.given), None):
        raise UserError(f"--{spelled(output)} cannot be added to a run that has started")
    feed = LiveRun(run)
    if changes := flags.limit_changes:
        current = RunState().apply_all(read_journal(run.journal).read()).limits
        say(feed.send(SetLimits(changes.over(current))).text)
    return _follow(feed) if flags.headless or not os.isatty(1) else show_live(feed)


def _watch_agent(target: Target, flags: Settings) -> int:
    settings = settings_for("watch", flags, target.cwd)
    limits = settings.limits
    acts = (limits.capped and limits.on_budget != "warn") or limits.on_oscillation in ("pause", "kill")
    if acts and target.hands_off:
        cure = "For alerts only, add --on-budget warn"
        raise UserError(f"the limit could not be enforced. {target.hands_off} {cure}")
    agent = AttachedAgent(target)
    if agent.shell_job and "pause" in (limits.capped and limits.on_budget, limits.on_oscillation):
        caution = f"The agent will be paused at its limit. {agent.shell_job.CAUTION}"
        settings = replace(settings, warnings=(*settings.warnings, caution))
    if acts or flags.given.keys() & _OUTPUTS or (settings.headless and limits.capped):
        logs = [target.session.path] if target.session else []
        check_outputs([settings.report, settings.journal], logs, target.cwd)
        return supervise(agent, settings)
    feed = ObservingFeed(agent, settings)
    return _follow(feed) if settings.headless else show_live(feed)


def _follow(feed: Feed) -> int:
    """Print a feed's progress until it ends, or until Ctrl-C."""
    state = RunState()

    async def narrate() -> None:
        alerts, spent = 0, None
        while not state.apply_all(feed.read()).end:
            for alert in state.alerts[alerts:]:
                say(narration.news(alert, state) or "")
            if state.spent != spent:
                say(narration.progress(state))
            alerts, spent = len(state.alerts), state.spent
            await feed.wait()
            await asyncio.sleep(_GATHER_SECONDS)

    with closing(feed), suppress(KeyboardInterrupt):
        asyncio.run(narrate())
    return conclude(state) if state.end else 0
