"""Codex as a program: its options, its process, and how to start and resume it."""

from dataclasses import replace
from pathlib import Path

from psutil import Process

from flipwatch.agents.codex import store
from flipwatch.agents.codex.format import CodexFormat
from flipwatch.agents.codex.rows import created_at
from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.log_format import Session
from flipwatch.model.errors import UserError

_HEADLESS = ("exec", "e", "review")
_HOSTS = ("app-server", "mcp-server", "exec-server", "remote-control")
_RESUMING = ("resume", "fork", "--last", "--all", "--include-non-interactive")
_NOT_FOR_A_FOLLOW_UP = (
    *("--no-daemon", "--no-alt-screen", "--search", "-a", "--ask-for-approval"),  # unknown to `exec`
    *("--uncommitted", "--base", "--commit", "--title", "--worktree", "-i", "--image"),
    *("-o", "--output-last-message", "--output-schema", "--skip-git-repo-check", "--"),
)


class Codex(Launcher):
    format: CodexFormat = CodexFormat()
    programs = ("codex",)
    syntax = Syntax(
        one_value="-a --ask-for-approval --add-dir --base -c --config -C --cd --color --commit"
        " --cyber-access-program --disable --enable --env --local-provider -m --model -o"
        " --output-last-message --output-schema -p --profile --remote --remote-auth-token-env -s --sandbox"
        " --thread-source --title",
        many_values="-i --image",
        subcommands="exec e review resume fork",
    )

    def session_of(self, process: Process) -> Session | None:
        """The writer holds a rollout open. A process that holds several gives no certainty."""
        written = {Path(file.path) for file in process.open_files() if getattr(file, "mode", "a") != "r"}
        threads = [store.thread_in(path) for path in written if store.is_rollout(path.name)]
        main = [thread for thread in threads if thread and not thread.is_subagent]
        return self.format.session(main[0]) if len(main) == 1 else None

    def serves_others(self, process: Process) -> bool:
        return any(word in _HOSTS for word in process.cmdline())

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        if command.has("--cloud", "--remote"):
            raise UserError("that option moves Codex out of this process, where no limit could stop it")
        command = _with_session_as_option(command)
        if not (_is_headless(command) or command.has("--no-daemon")):
            # The shared daemon would go on working after the terminal's process is stopped.
            command = replace(command, parts=(Part(("--no-daemon",), "--no-daemon"), *command.parts))
        resumed = command.value_of("resume") or ""
        return Launch(command, resumed if created_at(resumed) else "")  # it may be a session's name

    def model_in(self, command: CommandLine) -> str | None:
        return command.value_of("-m", "--model")

    def fresh(self, command: CommandLine) -> CommandLine:
        return _with_session_as_option(command).without(*_RESUMING)

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        if command.has("--ephemeral"):
            return None
        # Options such as the sandbox are accepted only before `resume`.
        options = self.fresh(command).without(*_NOT_FOR_A_FOLLOW_UP).without_operands()
        words = [word for part in options.parts for word in part.words]
        arguments = ["exec", *words, "--skip-git-repo-check", "resume", session_id, prompt]
        return CommandLine.parse(command.program, arguments, self.syntax)

    def resume_hint(self, session_id: str) -> list[str]:
        return ["resume", session_id]


def _is_headless(command: CommandLine) -> bool:
    return command.first_operand in _HEADLESS


def _with_session_as_option(command: CommandLine) -> CommandLine:
    """Join `resume` or `fork` with the session that it names, which would otherwise pass for the prompt."""
    parts = list(command.parts)
    operands = command.operand_places[1 if _is_headless(command) else 0 :]
    if command.has("resume", "fork") or not operands or parts[operands[0]].value not in ("resume", "fork"):
        return command
    words = parts[operands[0]].words
    if len(operands) > 1 and not command.has("--last"):
        words += parts.pop(operands[1]).words
    parts[operands[0]] = Part(words, words[0])
    return replace(command, parts=tuple(parts))
