"""Check what `flipwatch run` was given, and start it."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from flipwatch.agents.launchers import agent_named
from flipwatch.cli.outputs import check_outputs
from flipwatch.cli.supervising import settings_from, supervise
from flipwatch.model.errors import UserError
from flipwatch.model.limits import BACKSTOP_TOKENS, Limits
from flipwatch.pricing.prices import PriceList
from flipwatch.pricing.tokens import count_tokens
from flipwatch.settings.config import Settings, Values, configured, limits_from
from flipwatch.supervisor.job import Job, Mode
from flipwatch.supervisor.launched import LaunchedAgent
from flipwatch.supervisor.shell import PLACEHOLDER, split_shell_string

_MAX_TASK_BYTES = 1 << 20
_MAX_ARGUMENT_BYTES = 120 << 10  # Linux allows 128 KiB, and a handoff needs some of it


def launch(command: Sequence[str], cwd: Path, flags: Values) -> int:
    values, warnings = configured(flags, cwd)
    if command and flags.get("agent_cmd"):
        raise UserError("give the command either after -- or with --agent-cmd, not both")
    if not (template := tuple(command or split_shell_string(values.get("agent_cmd", "")))):
        raise UserError('no command to run; try: flipwatch run -- claude -p "your task"')
    agent = agent_named(values["agent"]) if "agent" in values else None
    job = Job(template, _task(values, flags), cwd, _mode(values), agent)
    limits, backstop = limits_for(values, job.mode)
    settings = settings_from(values, limits, [*warnings, *_weak_points(job, limits)])
    _check(job, settings)
    named = [Path(shutil.which(template[0]) or ""), *(cwd / word for word in template)]
    check_outputs([settings.report, settings.journal], [values.get("task_file"), *named], cwd)
    return supervise(partial(LaunchedAgent, job), settings, job.mode, backstop)


def limits_for(values: Values, mode: Mode) -> tuple[Limits, bool]:
    """The run's limits, and whether their token budget is the backstop."""
    limits = limits_from(values, on_budget="pause" if mode == "screen" else "kill")
    # An interactive backstop only warns, and one action serves all limits: it must not soften the project's.
    if not values["needs_backstop"] or (mode == "interactive" and limits.capped):
        return limits, False
    action = "warn" if mode == "interactive" else limits.on_budget
    return limits_from(values, budget_tokens=BACKSTOP_TOKENS, on_budget=action), True


def _mode(values: Values) -> Mode:
    if not values.get("interactive"):
        return "headless" if values.get("headless") or not os.isatty(1) else "screen"
    if values.get("headless"):
        raise UserError("--interactive and --headless cannot be combined")
    if not (os.isatty(0) and os.isatty(1)):
        raise UserError("--interactive needs a terminal")
    return "interactive"


def _task(values: Values, flags: Values) -> str:
    if flags.get("task") and flags.get("task_file"):
        raise UserError("give either --task or --task-file, not both")
    if flags.get("task") or not (path := values.get("task_file")):
        return str(values.get("task", ""))
    try:
        with path.open(encoding="utf-8-sig") as file:
            task: str = file.read(_MAX_TASK_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"cannot read {path}: it is not UTF-8 text") from error
    if len(task) > _MAX_TASK_BYTES or "\0" in task:
        raise UserError(f"{path} is no task: it is binary, or over {_MAX_TASK_BYTES >> 20} MiB")
    return task.rstrip("\n")


def _weak_points(job: Job, limits: Limits) -> Iterator[str]:
    if job.cannot_rotate and (limits.rotate_at or limits.on_oscillation == "rotate"):
        yield f"Rotation is off. {job.cannot_rotate}"
    if job.mode == "interactive" and not job.is_direct:
        yield "This command keeps the terminal, so only the known agents that it starts can be metered."


def _check(job: Job, settings: Settings) -> None:
    """Refuse a run that could not start, or whose budget could not hold."""
    limits, program = settings.limits, job.template[0]
    if not shutil.which(job.cwd / program if os.sep in program else program):
        exists = os.sep in program and (job.cwd / program).exists()
        raise UserError(f"{program}: {'not an executable file' if exists else 'command not found'}")
    if job.has_placeholder and not job.task.strip():
        raise UserError(f"the command has {PLACEHOLDER}, so it needs --task or --task-file")
    task = job.task or job.prompt
    # No token is shorter than a byte, so most tasks need no counting.
    if (
        (budget := limits.budget_tokens)
        and len(os.fsencode(task)) > budget
        and (size := count_tokens(task)) > budget
    ):
        raise UserError(f"the task alone is {size:,} tokens, which is over the budget of {budget:,}")
    command = job.first().command
    if len(os.fsencode(task)) > _MAX_ARGUMENT_BYTES and job.has_placeholder:
        raise UserError(
            f"the task is over {_MAX_ARGUMENT_BYTES >> 10} KiB, too long for an argument; give it on stdin"
        )
    if not job.is_direct:
        return
    job.agent.prepare(command, job.cwd)
    model = job.agent.model_in(command) if limits.budget_usd else None
    if model and not PriceList(settings.models).describe(model, time.time()).rates:
        raise UserError(f"--budget-usd cannot hold: no price is known for {model}; set one in flipwatch.toml")
