import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flipwatch.supervisor.agent.job import Job, split_shell_string


@pytest.mark.parametrize(
    "template",
    [
        ("printf", "%s", "<{task}>"),
        ("bash", "--norc", "-c", "-eo", "pipefail", "--", "printf %s \\<{task}\\>"),
        ("bash", "-ec", "printf %s '<{task}>'"),
        split_shell_string('printf %s "<{task}>" | cat'),
        split_shell_string("true && printf %s \\<{task}\\>"),
        split_shell_string("printf %s \"$(printf %s '<{task}>')\""),
        split_shell_string('printf %s "$(printf %s "<{task}>")"'),
    ],
)
@settings(max_examples=10)
@given(task=st.lists(st.sampled_from([*"'\"`\\*; \n界", "$(false)", "$HOME", "{task}", "&&"])).map("".join))
def test_the_task_is_always_text(template, task):
    invocation = Job(tuple(template), task, Path(), "headless").first()

    printed = subprocess.check_output(invocation.command.argv, env=os.environ | invocation.variables)

    assert printed.decode() == f"<{task}>"


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("claude -p '{task}; (really)'", "claude-code"),
        ("timeout 1h npx -y @anthropic-ai/claude-code@latest -p {task}", "claude-code"),
        ("claude -p {task} | tee log", "command"),
        ("echo claude", "command"),
    ],
)
def test_the_agent_is_recognised_in_a_plain_command(text, agent):
    assert Job(tuple(split_shell_string(text)), "go", Path(), "headless").agent.name == agent
