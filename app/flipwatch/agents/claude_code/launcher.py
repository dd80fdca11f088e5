"""Claude Code as a program: its options, its process, and how to start and resume it."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil
from psutil import Process

from flipwatch.agents.claude_code.format import ClaudeCodeFormat, config_folder
from flipwatch.agents.claude_code.usage import ApiUsage
from flipwatch.agents.command_line import CommandLine, Syntax
from flipwatch.agents.launcher import CLOCK_SLACK_SECONDS, Launch, Launcher
from flipwatch.agents.log_format import Environment, Session
from flipwatch.agents.stored import modified_time, read_json
from flipwatch.model.errors import UserError
from flipwatch.model.usage import Count, Usage

_RESUMING = ("--resume", "-r", "--continue", "-c", "--from-pr", "--teleport", "--fork-session")
_ELSEWHERE = ("--bg", "--background", "--cloud", "--desktop", "--tmux", "--environment")
_CONTINUED_IN = re.compile(rb'"continuedInSessionId": ?"([\w-]+)"')
_TAIL_BYTES = 1 << 16


class _ProcessRecord(msgspec.Struct, rename="camel"):
    session_id: str
    status: str = ""


class _ModUsage(ApiUsage):
    ephemeral_1h_input_tokens: Count = 0

    def classes(self) -> Usage:
        return super().classes() | Usage(cache_write_1h=self.ephemeral_1h_input_tokens)


class ClaudeCode(Launcher):
    format = ClaudeCodeFormat()
    programs = ("claude", "claude-code")
    names_its_session = True
    headless_arguments = ("-p", "--print")
    hook_counts = _ModUsage
    session_options = (*_RESUMING, "--session-id")
    resume_arguments = "--resume {id}"
    model_options = ("--model",)
    listed_model = ".*-.*"  # `opus` and the like are aliases
    syntax = Syntax(
        one_value="--agent --agents --append-system-prompt --append-system-prompt-file --autocompact"
        " --debug-file --effort --environment --fallback-model --input-format --json-schema --max-budget-usd"
        " --max-thinking-tokens --max-turns --model -n --name --output-format --permission-mode"
        " --permission-prompt-tool --permission-prompts --plugin-dir --plugin-url --session-id"
        " --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot",
        optional_value="-d --debug --from-pr --prompt-suggestions --remote-control -r --resume --teleport"
        " -w --worktree",
        joinable="cp",
        many_values="--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools"
        " --file --mcp-config --tools",
    )

    def session_of(self, process: Process) -> Session | None:
        record = _record_of(process)
        return self.format.find(record.session_id, process.environ()) if record else None

    def is_waiting(self, process: Process) -> bool:
        record = _record_of(process)
        return record.status in ("waiting", "idle") if record else "--bg-spare" in process.cmdline()

    def serves_others(self, process: Process) -> bool:
        return process.cmdline()[1:2] in (["daemon"], ["--bg-pty-host"])

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        if command.has(*_ELSEWHERE) or command.first_operand in ("attach", "respawn", "ultrareview"):
            raise UserError("that moves Claude Code's work out of this process, where no limit could stop it")
        if session_id := command.value_of("--session-id"):
            return Launch(command, session_id)
        if command.has(*_RESUMING):
            resumed = "" if command.has("--fork-session") else command.value_of("--resume", "-r")
            return Launch(command, resumed or "")
        return Launch.in_new_session(command)

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine:
        resumed = self.fresh(command).without("-p", "--print", "--input-format", "--json-schema")
        return resumed.with_prompt(prompt).with_option("--resume", session_id).with_option("-p")

    def hook_variables(self, shims: Path, environment: Environment) -> dict[str, str]:
        folders = environment.get("CLAUDE_CODE_PLUGIN_DIRS"), str(shims / "claude-code")
        return {"CLAUDE_CODE_PLUGIN_DIRS": os.pathsep.join(filter(None, folders))}

    def why_no_log(self, command: CommandLine, environment: Environment) -> str:
        if environment.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "").lower() in ("1", "true", "yes", "on"):
            return "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
        return "--no-session-persistence" if command.has("--no-session-persistence") else ""

    def prints_calls(self, command: CommandLine) -> bool:
        return command.value_of("--output-format") == "stream-json"

    def heir_of(self, session: Session, environment: Environment) -> Process | None:
        """`/background` hands the conversation to a process of Claude Code's daemon, under a new id."""
        with suppress(OSError, ValueError, psutil.Error), session.path.open("rb") as log:
            log.seek(max(session.path.stat().st_size - _TAIL_BYTES, 0))
            ids = _CONTINUED_IN.findall(log.read())
            for path in config_folder(environment).glob("sessions/*.json") if ids else ():
                if (record := read_json(path, _ProcessRecord)) and record.session_id == ids[-1].decode():
                    return heir if _record_of(heir := Process(int(path.stem))) else None
        return None


def _record_of(process: Process) -> _ProcessRecord | None:
    path = config_folder(process.environ()) / "sessions" / f"{process.pid}.json"
    if modified_time(path) < process.create_time() - CLOCK_SLACK_SECONDS:
        return None  # missing, or left behind by an earlier process with this id
    return read_json(path, _ProcessRecord)
