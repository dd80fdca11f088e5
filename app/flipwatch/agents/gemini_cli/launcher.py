"""Gemini CLI as a program: its options, its process, and how to start and resume it."""

import re
import sys
from pathlib import Path

from psutil import Process

from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.gemini_cli.format import GeminiCliFormat
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.log_format import Environment, Session

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class GeminiCli(Launcher):
    format = GeminiCliFormat()
    programs = ("gemini", "gemini-cli")
    session_options = ("--resume", "-r", "--session-file", "--session-id")
    resume_arguments = "--resume {id}"
    headless_arguments = ("-p", "--prompt")
    model_options = ("-m", "--model")
    listed_model = "^(gemini|gemma)-.*"  # not `auto` or `pro`
    host_arguments = ("--acp", "--experimental-acp")
    syntax = Syntax(
        one_value="--admin-policy --allowed-mcp-server-names --allowed-tools --approval-mode --delete-session"
        " -e --extensions --include-directories -m --model -o --output-format --policy --session-file"
        " --session-id",
        joinable="dsy",
        optional_value="-r --resume -w --worktree",
        prompt_options="-i --prompt-interactive -p --prompt",
    )
    # On a signal that it can catch, it discards the whole turn and may delete the log.
    must_be_killed = True

    def session_of(self, process: Process) -> Session | None:
        """Only a headless process is sure to stay in the session that its command names."""
        command = self.command_of(process)
        session_id = _session_named_in(command) if self.is_headless(command) else ""
        return self.format.find(session_id, process.environ()) if session_id else None

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        if command.has(*self.session_options):
            return Launch(command, _session_named_in(command))
        return Launch.in_new_session(command)

    def normalised(self, command: CommandLine) -> CommandLine:
        if len(words := command.operands) > 1:  # all of them together are the prompt
            return command.without_operands().with_first(Part((" ".join(words),)))
        return command

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine:
        options = command.without(*self.syntax.prompt_options.split(), "-w", "--worktree", "--")
        resumed = self.fresh(options.without_operands())
        return resumed.with_option("--resume", session_id).with_option("-p", prompt)

    def why_no_log(self, command: CommandLine, environment: Environment) -> str:
        """In a container it logs to a temporary folder. On macOS the sandbox is no container unless named."""
        chosen = environment.get("GEMINI_SANDBOX", "").lower() or (
            "true" if command.has("-s", "--sandbox") else ""
        )
        is_off = chosen in ("", "0", "false", "sandbox-exec") or "SANDBOX" in environment
        return (
            ""
            if is_off or (sys.platform == "darwin" and chosen in ("1", "true"))
            else "its container sandbox"
        )


def _session_named_in(command: CommandLine) -> str:
    resumed = command.value_of("--resume", "-r") or ""  # or `latest`, or a number
    return command.value_of("--session-id") or (resumed if _UUID.fullmatch(resumed) else "")
