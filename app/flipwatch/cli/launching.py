"""Check what `flipwatch run` was given, and start it."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from flipwatch.agents.launchers import agent_named
from flipwatch.cli.outputs import check_outputs
from flipwatch.cli.supervising import supervise
from flipwatch.model.errors import UserError
from flipwatch.model.limits import Limits
from flipwatch.pricing.prices import PriceList
from flipwatch.pricing.tokens import count_tokens
from flipwatch.settings.files import settings_for
from flipwatch.settings.schema import Settings
from flipwatch.supervisor.agent.job import PLACEHOLDER, Job, split_shell_string
from flipwatch.supervisor.agent.launched import LaunchedAgent
from flipwatch.supervisor.metering.blind_spots import no_log_message

_MAX_TASK_BYTES = 1 << 20
_MAX_ARGUMENT_BYTES = 120 << 10  # Linux allows 128 KiB, and a handoff needs some of it


def launch(command: Sequence[str], cwd: Path, flags: Settings) -> int:
    settings = settings_for("run", flags, cwd)
    if command and flags.agent_cmd:
        raise UserError("give the command either after -- or with --agent-cmd, not both")
    if not (template := tuple(command or split_shell_string(settings.agent_cmd or ""))):
        raise UserError('no command to run; try: flipwatch run -- claude -p "your task"')
    if settings.interactive and not (os.isatty(0) and os.isatty(1)):
        raise UserError("--interactive needs a terminal")
    task = _read_task(settings.task_file) if settings.task_file else settings.task or ""
    named_agent = agent_named(settings.agent) if settings.agent else None
    job = Job(template, task, cwd, settings.display, named_agent, with_hooks=not settings.no_hooks)
    _check(job, settings)
    named = [Path(shutil.which(template[0]) or ""), *(cwd / word for word in template)]
    check_outputs([settings.report, settings.journal], [settings.task_file, *named], cwd)
    settings = replace(settings, warnings=(*settings.warnings, *_weak_points(job, settings.limits)))
    return supervise(LaunchedAgent(job), settings)


def _read_task(path: Path) -> str:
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
    budget, task_bytes = limits.budget_tokens, len(os.fsencode(task))
    # No token is shorter than a byte, so most tasks need no counting.
    if budget and task_bytes > budget and (size := count_tokens(task)) > budget:
        raise UserError(f"the task alone is {size:,} tokens, which is over the budget of {budget:,}")
    command = job.first().command
    if task_bytes > _MAX_ARGUMENT_BYTES and job.has_placeholder:
        raise UserError(f"an argument holds {_MAX_ARGUMENT_BYTES >> 10} KiB at most; give the task on stdin")
    if not job.is_direct:
        return
    job.agent.prepare(command, job.cwd)
    must_hold = (limits.budget_usd or (budget and not settings.is_backstop)) and limits.on_budget != "warn"
    has_witness = (job.with_hooks and job.agent.hook_counts) or job.agent.prints_calls(command)
    if must_hold and not has_witness and (cause := job.agent.why_no_log(command, os.environ)):
        raise UserError(f"the budget cannot hold: {no_log_message(job.agent, cause)}")
    model = job.agent.model_in(command) if limits.budget_usd else None
    if model and not PriceList(settings.models).knows(model, time.time()):
        raise UserError(f"--budget-usd cannot hold: no price is known for {model}; set one in flipwatch.toml")
