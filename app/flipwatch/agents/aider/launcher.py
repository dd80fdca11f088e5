"""aider as a program: its options, its process, and how to start and resume it."""

import os
from pathlib import Path
from uuid import uuid4

from psutil import Process

from flipwatch.agents.aider.format import HISTORY_NAME, AiderFormat
from flipwatch.agents.command_line import CommandLine, Syntax
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.log_format import Session
from flipwatch.agents.stored import modified_time
from flipwatch.system.folders import repository_top

_LOG_OPTION = "--analytics-log"


class Aider(Launcher):
    format = AiderFormat()
    programs = ("aider", "aider-chat")
    session_options = ("--restore-chat-history", "-f", "--message-file")
    resume_arguments = "--restore-chat-history"
    headless_arguments = ("--message", "--msg", "-m", "--message-file", "-f")
    model_options = ("--model",)
    listed_model = ".*[-/].*"  # `sonnet` is an alias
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
    takes_prompt_on_stdin = False  # each line there is a message of its own

    def session_of(self, process: Process) -> Session | None:
        if not (log := self._path_given(process, _LOG_OPTION)):
            return None
        chosen = self._path_given(process, "--chat-history-file")
        history = chosen or repository_top(Path(process.cwd())) / HISTORY_NAME
        return Session(self.format, log.stem, log, modified_time(log), second_file=history)

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        if command.has(_LOG_OPTION):
            return Launch(command)
        log = scratch.absolute() / f"aider-{uuid4()}.jsonl"
        return Launch(command.with_option(_LOG_OPTION, str(log)), log.stem, is_new=True)

    def variables_for_scripts(self, scratch: Path) -> dict[str, str]:
        return {"AIDER_ANALYTICS_LOG": str(scratch / f"aider-{os.urandom(8).hex()}.jsonl")}

    def _path_given(self, process: Process, option: str) -> Path | None:
        variable = "AIDER" + option[1:].replace("-", "_").upper()
        given = self.command_of(process).value_of(option) or process.environ().get(variable)
        return Path(process.cwd(), given) if given else None
