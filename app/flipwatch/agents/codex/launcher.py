"""Codex as a program: its options, its process, and how to start and resume it."""

import os
import shlex
import sys
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import msgspec
from psutil import Process

from flipwatch.agents.codex import store
from flipwatch.agents.codex.format import CodexFormat
from flipwatch.agents.codex.rows import TokenUsage, created_at
from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.hooks import STEERING_FLAG, Answer, Counts, HookMessage
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.log_format import Environment, Session
from flipwatch.model.errors import UserError

_HEADLESS = ("exec", "e", "review")
_RESUMING = ("resume", "fork")
_NOT_FOR_A_FOLLOW_UP = (
    *("--no-daemon", "--no-alt-screen", "--search", "-a", "--ask-for-approval"),  # unknown to `exec`
    *("--uncommitted", "--base", "--commit", "--title", "--worktree", "-i", "--image"),
    *("-o", "--output-last-message", "--output-schema", "--skip-git-repo-check", "--"),
)
_MODEL_HOOKS = {"PreModelRequest": "pre_model_request", "PostModelRequest": "post_model_request"}
_TOOL_HOOKS = {"PreToolUse": "pre_tool_use", "PostToolUse": "post_tool_use"}
_LONGEST_HOLD_SECONDS = 365 * 86_400  # after its timeout a hook lets the call through


class _HookInput(msgspec.Struct):
    hook_event_name: str
    session_id: str
    agent_id: str | None = None
    cwd: str = ""
    model: str = ""
    kind: str = ""
    response_id: str | None = None
    token_usage: TokenUsage | None = None
    tool_name: str = ""
    tool_input: object = None


class Codex(Launcher):
    format = CodexFormat()
    programs = ("codex",)
    session_options = (*_RESUMING, "--last", "--all", "--include-non-interactive")
    resume_arguments = "resume {id}"
    headless_arguments = _HEADLESS
    hook_counts = TokenUsage
    hook_is_a_command = True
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
        if not self.is_headless(command) and not command.has("--no-daemon"):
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

    def with_hook(self, command: CommandLine, shims: Path) -> CommandLine:
        """Codex runs only hooks that are trusted by the hash of their definition. This trusts ours alone."""
        # A sandboxed agent may be able to write a virtual environment, and hooks run outside the sandbox.
        relay = shlex.join([os.path.realpath(sys.executable), "-S", "-I", str(shims / "relay.py"), self.name])
        if_needed = (
            f"test ! -e {shlex.quote(str(shims / STEERING_FLAG))} || {relay}"  # spares starting Python
        )
        settings, trusted = [], {}
        for event, key in (_MODEL_HOOKS | _TOOL_HOOKS).items():
            run = if_needed if event in _TOOL_HOOKS else relay
            handler = {"type": "command", "command": run, "timeout": _LONGEST_HOLD_SECONDS}
            settings.append(f"hooks.{event}=[{{hooks=[{_inline_table(handler)}]}}]")
            definition = {"event_name": key, "hooks": [handler | {"async": False}]}
            digest = sha256(msgspec.json.encode(definition, order="sorted")).hexdigest()
            trusted[f"/<session-flags>/config.toml:{key}:0:0"] = {"trusted_hash": f"sha256:{digest}"}
        settings.append(f"hooks.state={_inline_table(trusted)}")
        return command.with_parts_before(("-c", "--config"), *(Part(("-c", each), "-c") for each in settings))

    def read_hook(self, body: bytes) -> HookMessage[Counts]:
        given = msgspec.json.decode(body, type=_HookInput)
        if given.hook_event_name in _TOOL_HOOKS:
            tool = given.tool_name if given.hook_event_name == "PreToolUse" else ""
            thread = given.session_id, given.agent_id or "", given.cwd
            return HookMessage("tool", *thread, tool=tool, input=given.tool_input, listens=True)
        return HookMessage(
            "before" if given.hook_event_name == "PreModelRequest" else "after",
            given.session_id,
            given.agent_id or "",
            given.cwd,
            given.model,
            kind="compaction" if "compact" in given.kind else "main",
            id=given.response_id or "",
            usage=given.token_usage,
        )

    def spell_answer(self, answer: Answer, message: HookMessage[Counts]) -> object:
        refusal = {"permissionDecision": "deny", "permissionDecisionReason": answer.deny}
        event = {"hookEventName": "PreToolUse" if message.tool else "PostToolUse"}
        output = event | (refusal if answer.deny else {"additionalContext": answer.say})
        return {"hookSpecificOutput": output} if answer.deny or answer.say else {}

    def why_no_log(self, command: CommandLine, environment: Environment) -> str:
        return "--ephemeral" if command.has("--ephemeral") else ""


def _inline_table(value: object) -> str:
    """As TOML, whose strings and numbers are JSON's."""
    if isinstance(value, dict):
        return (
            "{" + ",".join(f"{_inline_table(key)}={_inline_table(each)}" for key, each in value.items()) + "}"
        )
    return msgspec.json.encode(value).decode()
