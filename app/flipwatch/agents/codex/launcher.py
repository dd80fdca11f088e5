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
_RESUMING = ("resume", "fork")
_NOT_FOR_A_FOLLOW_UP = (
    *("--no-daemon", "--no-alt-screen", "--search", "-a", "--ask-for-approval"),  # unknown to `exec`
    *("--uncommitted", "--base", "--commit", "--title", "--worktree", "-i", "--image"),
    *("-o", "--output-last-message", "--output-schema", "--skip-git-repo-check", "--"),
)


class Codex(Launcher):
    format = CodexFormat()
    programs = ("codex",)
    session_options = (*_RESUMING, "--last", "--all", "--include-non-interactive")
    resume_arguments = "resume {id}"
    model_options = ("-m", "--model")
    host_arguments = ("app-server", "mcp-server", "exec-server", "remote-control")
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
        return self.format.session(main[0].id, main[0].path) if len(main) == 1 else None

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        if command.has("--cloud", "--remote"):
            raise UserError("that option moves Codex out of this process, where no limit could stop it")
        command = self.normalised(command)
        if command.first_operand not in _HEADLESS and not command.has("--no-daemon"):
            # The shared daemon would go on working after the terminal's process is stopped.
            command = command.with_first(Part(("--no-daemon",), "--no-daemon"))
        resumed = command.value_of("resume") or ""
        return Launch(command, resumed if created_at(resumed) else "")  # it may be a session's name

    def normalised(self, command: CommandLine) -> CommandLine:
        """Join `resume` or `fork` with the session after it, which would otherwise pass for the prompt."""
        parts = list(command.parts)
        operands = command.operand_places[1 if command.first_operand in _HEADLESS else 0 :]
        if command.has(*_RESUMING) or not operands or parts[operands[0]].value not in _RESUMING:
            return command
        words = parts[operands[0]].words
        if len(operands) > 1 and not command.has("--last"):
            words += parts.pop(operands[1]).words
        parts[operands[0]] = Part(words, words[0])
        return replace(command, parts=tuple(parts))

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        if command.has("--ephemeral"):
            return None
        # Options such as the sandbox are accepted only before `resume`.
        options = self.fresh(command).without(*_NOT_FOR_A_FOLLOW_UP).without_operands()
        words = [word for part in options.parts for word in part.words]
        arguments = ["exec", *words, "--skip-git-repo-check", "resume", session_id, prompt]
        return CommandLine.parse(command.program, arguments, self.syntax)
