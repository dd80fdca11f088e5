"""Gemini CLI as a program: its options, its process, and how to start and resume it."""

import re
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from psutil import Process

from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.gemini_cli.format import GeminiCliFormat
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.log_format import Session

_RESUMING = ("--resume", "-r", "--session-file")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class GeminiCli(Launcher):
    format = GeminiCliFormat()
    programs = ("gemini", "gemini-cli")
    syntax = Syntax(
        one_value="--admin-policy --allowed-mcp-server-names --allowed-tools --approval-mode --delete-session"
        " -e --extensions --include-directories -m --model -o --output-format --policy --session-file"
        " --session-id",
        optional_value="-r --resume -w --worktree",
        prompt_options="-i --prompt-interactive -p --prompt",
    )
    # On a signal that it can catch, it discards the whole turn and may delete the log.
    must_be_killed = True

    def session_of(self, process: Process) -> Session | None:
        """Only a headless process is sure to stay in the session that its command names."""
        command = self.command_of(process)
        session_id = _session_named_in(command) if command.has("-p", "--prompt") else ""
        return self.format.find(session_id, process.environ()) if session_id else None

    def serves_others(self, process: Process) -> bool:
        return any(word in ("--acp", "--experimental-acp") for word in process.cmdline())

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        if is_new := not command.has(*_RESUMING, "--session-id"):
            command = command.with_option("--session-id", str(uuid4()))
        return Launch(command, _session_named_in(command), is_new=is_new)

    def model_in(self, command: CommandLine) -> str | None:
        model = command.value_of("-m", "--model")
        return model if model and model.startswith(("gemini-", "gemma-")) else None  # not `auto` or `pro`

    def fresh(self, command: CommandLine) -> CommandLine:
        command = command.without(*_RESUMING, "--session-id")
        if len(words := command.operands) > 1:  # all of them together are the prompt
            options = command.without_operands()
            return replace(options, parts=(Part((" ".join(words),)), *options.parts))
        return command

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine:
        options = command.without(*self.syntax.prompt_options.split(), "-w", "--worktree", "--")
        resumed = self.fresh(options.without_operands())
        return resumed.with_option("--resume", session_id).with_option("-p", prompt)

    def resume_hint(self, session_id: str) -> list[str]:
        return ["--resume", session_id]


def _session_named_in(command: CommandLine) -> str:
    resumed = command.value_of("--resume", "-r") or ""  # or `latest`, or a number
    return command.value_of("--session-id") or (resumed if _UUID.fullmatch(resumed) else "")
