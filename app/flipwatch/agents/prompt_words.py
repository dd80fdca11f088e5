"""Some agents take their prompt as any number of operands."""

from collections.abc import Sequence
from dataclasses import replace

from flipwatch.agents.command_line import CommandLine, Part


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
