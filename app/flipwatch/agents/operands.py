"""For agents whose operands are a mode and then any number of words of a prompt."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from flipwatch.agents.agent import Agent
from flipwatch.agents.command_line import CommandLine, Part


def running_command(agent: Agent, argv: Sequence[str]) -> CommandLine:
    """A process's arguments, without those of an interpreter or launcher before the agent's name."""
    names = (PurePath(word).stem.partition("@")[0] for word in argv)
    start = next((index + 1 for index, name in enumerate(names) if name in agent.programs), 1)
    return CommandLine.parse(argv[:start], argv[start:], agent.syntax)


def operand_places(command: CommandLine) -> list[int]:
    return [place for place, part in enumerate(command.parts) if not part.option]


def join_operands(command: CommandLine, places: Sequence[int], separator: str = " ") -> CommandLine:
    """Make one operand of those at `places`, so that the prompt is read and replaced as a whole."""
    if not places:
        return command
    parts = dict(enumerate(command.parts))
    words = [parts.pop(place).value for place in places]
    parts[places[-1]] = Part((separator.join(words),))
    return replace(command, parts=tuple(parts[place] for place in sorted(parts)))
