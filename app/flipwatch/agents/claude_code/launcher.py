"""Claude Code as a program: its options, its process, and how to start and resume it."""

from pathlib import Path

import msgspec
from psutil import Process

from flipwatch.agents.claude_code.format import ClaudeCodeFormat, config_folder
from flipwatch.agents.command_line import CommandLine, Syntax
from flipwatch.agents.launcher import CLOCK_SLACK_SECONDS, Launch, Launcher
from flipwatch.agents.log_format import Session
from flipwatch.agents.stored import modified_time, read_json
from flipwatch.model.errors import UserError

_RESUMING = ("--resume", "-r", "--continue", "-c", "--from-pr", "--teleport", "--fork-session")


class _ProcessRecord(msgspec.Struct, rename="camel"):
    session_id: str
    status: str = ""


class ClaudeCode(Launcher):
    format = ClaudeCodeFormat()
    programs = ("claude", "claude-code")
    names_its_session = True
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
        many_values="--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools"
        " --file --mcp-config --tools",
    )

    def session_of(self, process: Process) -> Session | None:
        record = _record_of(process)
        return self.format.find(record.session_id, process.environ()) if record else None

    def is_waiting(self, process: Process) -> bool:
        record = _record_of(process)
        return record is not None and record.status in ("waiting", "idle")

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        if command.has("--bg", "--background", "--cloud", "--desktop", "--tmux"):
            raise UserError("that option moves Claude Code out of this process, where no limit could stop it")
        if session_id := command.value_of("--session-id"):
            return Launch(command, session_id)
        if command.has(*_RESUMING):
            resumed = "" if command.has("--fork-session") else command.value_of("--resume", "-r")
            return Launch(command, resumed or "")
        return Launch.in_new_session(command)

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine:
        resumed = self.fresh(command).without("-p", "--print", "--input-format", "--json-schema")
        return resumed.with_prompt(prompt).with_option("--resume", session_id).with_option("-p")


def _record_of(process: Process) -> _ProcessRecord | None:
    path = config_folder(process.environ()) / "sessions" / f"{process.pid}.json"
    if modified_time(path) < process.create_time() - CLOCK_SLACK_SECONDS:
        return None  # missing, or left behind by an earlier process with this id
    return read_json(path, _ProcessRecord)
