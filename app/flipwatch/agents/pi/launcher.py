"""pi as a program: its options, its process, and how to start and resume it."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
from psutil import Process

from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.log_format import Environment, Session
from flipwatch.agents.pi.format import PiFormat
from flipwatch.agents.pi.usage import Tokens

_PICKING = ("--continue", "-c", "--resume", "-r", "--session")
_SUBCOMMANDS = "install remove uninstall update list config auth mcp"
_PLACES = {"--session-dir": "PI_CODING_AGENT_SESSION_DIR", "--agent-dir": "PI_CODING_AGENT_DIR"}
_THINKING_LEVEL = re.compile(r":(?:off|minimal|low|medium|high|xhigh|max)$")


class Pi(Launcher):
    format: PiFormat = PiFormat()
    programs = ("pi", "pi-coding-agent")
    session_options = (*_PICKING, "--session-id", "--fork")
    headless_arguments = ("-p", "--print", "--mode")
    hook_counts = Tokens
    resume_arguments = "--session {id}"
    syntax = Syntax(
        one_value="--provider --model --api-key --system-prompt --append-system-prompt --mode --session"
        " --session-id --fork --session-dir --agent-dir --name -n --models --tools -t --exclude-tools -xt"
        " --thinking --extension -e --skill --prompt-template --theme --use-theme --export --tui-mode",
        optional_value="--list-models",
        subcommands=_SUBCOMMANDS,
    )

    def session_of(self, process: Process) -> Session | None:
        """Known only while a shell tool runs: pi tells each one the session's file."""
        inherited = process.environ().get("PI_SESSION_FILE")
        for child in process.children():
            with suppress(psutil.Error):
                if (file := child.environ().get("PI_SESSION_FILE")) and file != inherited:
                    return self.format.session_for(Path(file))
        return None

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        places = {name: folder for option, name in _PLACES.items() if (folder := command.value_of(option))}
        is_subcommand = command.first_operand in _SUBCOMMANDS.split()
        if is_subcommand or command.has("--session-id", *_PICKING, "--no-session"):
            return Launch(command, command.value_of("--session-id") or "", log_places=places)
        return replace(Launch.in_new_session(command), log_places=places)

    def model_in(self, command: CommandLine) -> str | None:
        model = _THINKING_LEVEL.sub("", command.value_of("--model") or "").rpartition("/")[2]
        return model if "-" in model and "*" not in model else None  # `sonnet` and the like are patterns

    def normalised(self, command: CommandLine) -> CommandLine:
        """Each operand is a turn of its own, unless it attaches a file."""
        turns = [place for place in command.operand_places if not command.parts[place].value.startswith("@")]
        return command.with_operands_joined(turns, "\n\n")

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        if command.has("--no-session"):
            return None
        bare = self.fresh(command).without("--print", "-p", "--").without_operands()
        if bare.value_of("--mode") == "rpc":
            bare = bare.without("--mode")
        return bare.with_option("--session", session_id).with_option("-p").with_prompt(prompt)

    def with_hook(self, command: CommandLine, shims: Path) -> CommandLine:
        if command.has("--no-extensions", "-ne") or command.first_operand in _SUBCOMMANDS.split():
            return command
        return command.with_first(Part(("--extension", str(shims / "pi.mjs")), "--extension"))

    def why_no_log(self, command: CommandLine, environment: Environment) -> str:
        return "--no-session" if command.has("--no-session") else ""

    def prints_calls(self, command: CommandLine) -> bool:
        return command.value_of("--mode") in ("json", "rpc")
