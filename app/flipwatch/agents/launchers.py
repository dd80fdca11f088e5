"""The agents' programs that flipwatch knows, and which of them a command runs."""

from collections.abc import Sequence

from flipwatch.agents.aider.launcher import Aider
from flipwatch.agents.claude_code.launcher import ClaudeCode
from flipwatch.agents.codex.launcher import Codex
from flipwatch.agents.command_line import CommandLine, Syntax
from flipwatch.agents.dsh.launcher import DeepSeekHarness
from flipwatch.agents.formats import USAGE_LINES
from flipwatch.agents.gemini_cli.launcher import GeminiCli
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.opencode.launcher import OpenCode
from flipwatch.agents.pi.launcher import Pi
from flipwatch.model.errors import UserError
from flipwatch.processes.programs import program_index, program_name


class _AnyCommand(Launcher):
    format = USAGE_LINES
    syntax = Syntax(operand_is_prompt=False)


AGENTS = (ClaudeCode(), Codex(), GeminiCli(), DeepSeekHarness(), OpenCode(), Pi(), Aider())
GENERIC = _AnyCommand()
MUST_BE_KILLED = tuple(name for agent in AGENTS if agent.must_be_killed for name in agent.programs)
_BY_PROGRAM = {name: agent for agent in AGENTS for name in agent.programs}


def agent_named(name: str) -> Launcher:
    for agent in (*AGENTS, GENERIC):
        if name == agent.name or name in agent.programs:
            return agent
    known = ", ".join(agent.name for agent in (*AGENTS, GENERIC))
    raise UserError(f"no agent is called {name!r}; choose from {known}")


def recognise_command(argv: Sequence[str], named: Launcher | None = None) -> tuple[Launcher, CommandLine]:
    """`named` is the agent that the user says it is."""
    index = program_index(argv, named.programs if named else _BY_PROGRAM)
    agent = named or (GENERIC if index is None else _BY_PROGRAM[program_name(argv[index]).partition(" ")[0]])
    start = (index or 0) + 1
    return agent, CommandLine.parse(argv[:start], argv[start:], agent.syntax)
