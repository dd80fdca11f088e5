"""DeepSeek Harness as a program: its options, its process, and how to start and resume it."""

from dataclasses import replace
from pathlib import Path

from psutil import Process

from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.dsh.format import DeepSeekHarnessFormat
from flipwatch.agents.dsh.rows import Tokens
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.log_format import Session

_RUNTIME = "deepseek-harness-sdk-runtime"  # the Python package's `dsh` becomes this program


class DeepSeekHarness(Launcher):
    format: DeepSeekHarnessFormat = DeepSeekHarnessFormat()
    programs = ("dsh", *(f"{_RUNTIME}-{os}-{cpu}" for os in ("linux", "macos") for cpu in ("x64", "arm64")))
    names_its_session = True
    hook_counts = Tokens
    session_options = ("--session-id", "--resume")
    resume_arguments = "--profile headless --session-id {id} Continue."
    syntax = Syntax(
        one_value="--profile --from-default-profile --patch --session-id --resume",
        subcommands="headless tui plugin web desktop acp sdk",
    )

    def session_of(self, process: Process) -> Session | None:
        held = self._held_by(process)
        return held[0] if len(held) == 1 else None

    def serves_others(self, process: Process) -> bool:
        """A profile can be copied under any name, so all but the one-session profiles count as hosts."""
        profile = _profile(self.command_of(process))
        return profile not in ("headless", "tui") or len(self._held_by(process)) > 1

    def _held_by(self, process: Process) -> list[Session]:
        files = {Path(file.path) for file in process.open_files()}
        return list(self.format.main_sessions(file.parent for file in files if file.name == "session.lock"))

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        """A new session's id cannot be chosen; the lock that the process holds names it."""
        return Launch(self.normalised(command), command.value_of(*self.session_options) or "")

    def normalised(self, command: CommandLine) -> CommandLine:
        if _profile(command) != "headless":
            return command
        return command.with_operands_joined(command.operand_places[0 if command.has("--profile") else 1 :])

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        if _profile(command) != "headless":
            return None  # another profile has other permissions
        return self.fresh(command).with_prompt(prompt).with_option("--session-id", session_id)

    def with_hook(self, command: CommandLine, shims: Path) -> CommandLine:
        """The launcher reads its own options only up to the first of the profile's."""
        place = 1 if command.parts and not command.parts[0].option else 0
        patch = Part(("--patch", str(shims / "dsh.json")), "--patch")
        is_ours = _profile(command) in ("headless", "tui")
        return (
            replace(command, parts=(*command.parts[:place], patch, *command.parts[place:]))
            if is_ours
            else command
        )

    def is_headless(self, command: CommandLine) -> bool:
        return _profile(command) == "headless"


def _profile(command: CommandLine) -> str:
    return command.value_of("--profile") or command.first_operand
