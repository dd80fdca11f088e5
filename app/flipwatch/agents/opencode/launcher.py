"""OpenCode as a program: its options, its process, and how to start and resume it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from psutil import Process

from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.log_format import Environment, Session
from flipwatch.agents.opencode.format import OpenCodeFormat
from flipwatch.agents.opencode.thread import Tokens
from flipwatch.model.errors import UserError

_SERVERS = ("serve", "web", "acp")
_NOT_FOR_A_FOLLOW_UP = (
    "--prompt --command --file -f --title --interactive -i --mini --no-replay --replay-limit"
    " --port --hostname --mdns --mdns-domain --cors --"
)


class OpenCode(Launcher):
    format = OpenCodeFormat()
    programs = ("opencode", "opencode-ai", ".opencode", "opencode2")
    session_options = ("--continue", "-c", "--session", "-s", "--fork")
    resume_arguments = "--session {id}"
    headless_arguments = ("run",)
    hook_counts = Tokens
    model_options = ("-m", "--model")
    listed_model = "(?<=/)[^#]+"  # between the provider and the variant
    syntax = Syntax(
        one_value="--log-level --port --hostname --mdns-domain -m --model -s --session --agent --replay-limit"
        " --command --format --title --attach -p --password -u --username --dir --variant --server",
        many_values="--cors -f --file",
        prompt_options="--prompt",
        subcommands=" ".join(("run", "attach", *_SERVERS)),
    )

    def session_of(self, process: Process) -> Session | None:
        """Only `run --session` is certain: the full-screen program can move to another session."""
        command = self.command_of(process)
        stays = command.first_operand == "run" and not command.has("--attach", "--interactive", "-i")
        resumed = _resumed(command)
        return self.format.find(resumed, process.environ()) if stays and resumed else None

    def serves_others(self, process: Process) -> bool:
        return self.command_of(process).first_operand in _SERVERS

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        """A new session's id cannot be chosen."""
        if command.has("--attach", "--server") or command.first_operand == "attach":
            raise UserError("attaching leaves the work to OpenCode's server, where no limit could stop it")
        if _is_version_2(command) and not command.has("--standalone"):
            # Its shared background service would go on working after this process is stopped.
            command = command.with_option("--standalone")
        return Launch(self.normalised(command), _resumed(command))

    def normalised(self, command: CommandLine) -> CommandLine:
        """`run` takes the prompt as its operands; the full-screen program takes it from `--prompt` alone."""
        if command.first_operand != "run":
            return replace(command, syntax=replace(command.syntax, operand_is_prompt=False))
        run = replace(command, syntax=replace(command.syntax, prompt_options=""))
        return run.with_operands_joined(run.operand_places[1:])

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        if (subcommand := command.first_operand) in _SERVERS:
            return None
        options = command.without(*self.session_options, *_NOT_FOR_A_FOLLOW_UP.split()).without_operands()
        if subcommand and subcommand != "run":  # the full-screen program's operand is its folder
            options = options.with_option("--dir", subcommand)
        run = replace(options, parts=(Part(("run",)), *options.parts, Part((prompt,))))
        return self.normalised(run).with_option("--session", session_id)

    def hook_variables(self, shims: Path, environment: Environment) -> dict[str, str]:
        try:
            config = json.loads(environment.get("OPENCODE_CONFIG_CONTENT") or "{}")
            config["plugin"] = [*config.get("plugin", ()), (shims / "opencode.mjs").as_uri()]
        except (ValueError, TypeError, AttributeError):  # such as JSON with comments: we leave it as it is
            return {}
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}

    def prints_calls(self, command: CommandLine) -> bool:
        return command.value_of("--format") == "json"


def _is_version_2(command: CommandLine) -> bool:
    """By its name or its package's. Version 1 would refuse to start with an option of version 2."""
    program = command.program[-1]
    installed = Path(shutil.which(program) or program).resolve()
    return program.endswith("opencode2") or "@opencode/cli" in str(installed)


def _resumed(command: CommandLine) -> str:
    return "" if command.has("--fork") else command.value_of("--session", "-s") or ""
