import shlex

import pytest

from flipwatch.agents.launchers import recognise_command
from flipwatch.model.errors import UserError


def recognised(text):
    return recognise_command(shlex.split(text))


@pytest.mark.parametrize(
    "wrapper",
    [
        "gtimeout 1h",
        "timeout -s KILL 60",
        "timeout -k 5 --signal=INT 60",
        "env -u X",
        "env -i -u X A=1 nice -n 5",
    ],
)
def test_a_wrapper_does_not_hide_the_agent(wrapper):
    agent, command = recognised(f"{wrapper} claude -p go")

    assert (agent.name, command.prompt) == ("claude-code", "go")


def test_joined_switches_are_read_one_by_one(tmp_path):
    agent, command = recognised("claude -cp 'go on'")

    assert agent.prepare(command, tmp_path).command.argv == ["claude", "-c", "-p", "go on"]
    assert agent.fresh(command).argv == ["claude", "-p", "go on"]


@pytest.mark.parametrize(
    "text", ["claude --environment pool -p go", "claude attach 12ab", "claude ultrareview"]
)
def test_work_that_is_out_of_reach_is_refused(text, tmp_path):
    agent, command = recognised(text)

    with pytest.raises(UserError, match="out of this process"):
        agent.prepare(command, tmp_path)
