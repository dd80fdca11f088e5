"""aider: it keeps no sessions, so each launch gets an analytics log of its own."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flipwatch.agents.agent import Agent, Format, Launch, Session
from flipwatch.agents.aider.analytics import Analytics
from flipwatch.agents.aider.chat import Chat, is_chat
from flipwatch.agents.command_line import CommandLine, Syntax
from flipwatch.agents.stored import modified_time
from flipwatch.logs.log import JsonLinesLog, Log
from flipwatch.system.folders import repository_top

if TYPE_CHECKING:
    from psutil import Process

_LOG_OPTION = "--analytics-log"
_HISTORY_NAME = ".aider.chat.history.md"


class Aider(Agent):
    name = "aider"
    programs = ("aider", "aider-chat")
    syntax = Syntax(
        one_value="--aiderignore --alias --analytics-log --analytics-posthog-host"
        " --analytics-posthog-project-api-key --anthropic-api-key --api-key --apply --assistant-output-color"
        " --cache-keepalive-pings --chat-history-file --chat-language --chat-mode --code-theme"
        " --commit-language --commit-prompt --completion-menu-bg-color --completion-menu-color"
        " --completion-menu-current-bg-color --completion-menu-current-color -c --config --edit-format"
        " --editor --editor-edit-format --editor-model --encoding --env-file --file --input-history-file"
        " --line-endings --lint-cmd --list-models --llm-history-file --load --map-multiplier-no-files"
        " --map-refresh --map-tokens --max-chat-history-tokens -f --message-file --model"
        " --model-metadata-file --model-settings-file --models --notifications-command --openai-api-base"
        " --openai-api-deployment-id --openai-api-key --openai-api-type --openai-api-version"
        " --openai-organization-id --read --reasoning-effort --set-env --shell-completions --test-cmd"
        " --thinking-tokens --timeout --tool-error-color --tool-output-color --tool-warning-color"
        " --user-input-color --voice-format --voice-input-device --voice-language --weak-model",
        prompt_options="--message --msg -m",
        operand_is_prompt=False,
    )
    logs_tools = False
    takes_prompt_on_stdin = False  # each line there is a message of its own

    def format_of(self, row: dict[str, Any]) -> Format | None:
        return "log" if row.keys() == {"event", "properties", "user_id", "time"} else None

    def log_decoder(self, path: Path) -> Analytics:
        return Analytics(path.stem, partial(_history_beside, path))

    def stream_decoder(self) -> Chat:
        return Chat()

    def session_in(self, path: Path) -> Session | None:
        return Session(self, path.stem, path) if is_chat(path) else None

    def open(self, session: Session) -> Log:
        path = session.path
        if is_chat(path):
            return JsonLinesLog(path, Chat)
        return JsonLinesLog(path, lambda: Analytics(session.id, partial(self._history_of_writer, path)))

    def session_of(self, process: Process) -> Session | None:
        log = self._path_given(process, _LOG_OPTION)
        return Session(self, log.stem, log, modified_time(log)) if log else None

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        from uuid import uuid4

        if command.has(_LOG_OPTION):
            return Launch(command)
        log = scratch.absolute() / f"aider-{uuid4()}.jsonl"
        return Launch(command.with_option(_LOG_OPTION, str(log)), log.stem, log, is_new=True)

    def variables_for_scripts(self, scratch: Path) -> dict[str, str]:
        return {"AIDER_ANALYTICS_LOG": str(scratch / f"aider-{os.urandom(8).hex()}.jsonl")}

    def model_in(self, command: CommandLine) -> str | None:
        model = command.value_of("--model")
        return model if model and ("-" in model or "/" in model) else None  # `sonnet` is an alias

    def fresh(self, command: CommandLine) -> CommandLine:
        return command.without("--restore-chat-history", "-f", "--message-file")

    def resume_hint(self, session_id: str) -> list[str]:
        return ["--restore-chat-history"]

    def _path_given(self, process: Process, option: str) -> Path | None:
        variable = "AIDER" + option[1:].replace("-", "_").upper()
        given = self.command_of(process).value_of(option) or process.environ().get(variable)
        return Path(process.cwd(), given) if given else None

    def _history_of_writer(self, log: Path) -> Path | None:
        """The history stays where the user expects it, which depends on the process's folder."""
        import psutil

        for process in psutil.process_iter():
            with suppress(psutil.Error):
                words = process.cmdline()
                if (
                    any(Path(word).name == "aider" for word in words)
                    and self._path_given(process, _LOG_OPTION) == log
                ):
                    root = repository_top(Path(process.cwd()))
                    return self._path_given(process, "--chat-history-file") or root / _HISTORY_NAME
        return _history_beside(log)


def _history_beside(log: Path) -> Path | None:
    return next(log.parent.glob(f"*{_HISTORY_NAME[1:]}"), None)
