"""What fills the context now."""

from collections import Counter
from itertools import islice, takewhile

from msgspec import Struct

from flipwatch.analysis.contents import CHARACTERS_PER_TOKEN
from flipwatch.analysis.state import RunState
from flipwatch.model.text import one_line

FLOOR = "floor"
UNATTRIBUTED = "not attributed"
_NAMED_PARTS = 12
_OPENINGS = {"compaction": "compaction summary", "rotation": "handoff"}


class Part(Struct, frozen=True):
    label: str
    tokens: int


def composition(state: RunState) -> list[Part]:
    """The floor, the other parts by falling size, and the rest. They sum to the latest context.

    The floor and the sum are measured; the parts between are estimated from their length.
    """
    opening, context = state.contents.opening, state.context
    if not (opening and context.last and context.floor):
        return []
    base = min(opening.size, context.last)
    floor = min(context.floor, base)
    characters = Counter(state.contents.characters)
    characters += Counter({("thinking", ""): _hidden_characters(state, opening.call)})
    total = characters.total()
    tokens_per_character = min(1 / CHARACTERS_PER_TOKEN, (context.last - base) / (total or 1))
    named = characters.most_common(_NAMED_PARTS)
    sizes = [(one_line(" ".join(origin)), size) for origin, size in named]
    sizes.append((f"{len(characters) - len(named)} more", total - sum(size for _, size in named)))
    parts = [
        Part(FLOOR, floor),
        Part(_OPENINGS.get(opening.reset or "", "opening prompt"), base - floor),
        *(Part(label, int(size * tokens_per_character)) for label, size in sizes),
    ]
    parts.append(Part(UNATTRIBUTED, context.last - sum(part.tokens for part in parts)))
    return [part for part in parts if part.tokens]


def _hidden_characters(state: RunState, first_call: int) -> int:
    """Output that was paid for and that the log does not show is thinking, and it stays in the context."""
    earlier = islice(reversed(state.context.points), 1, None)
    points, calls = takewhile(lambda point: point.call >= first_call, earlier), state.spend.calls
    output = sum(calls[point.call].call.usage.output for point in points)
    return max(int(output * CHARACTERS_PER_TOKEN) - state.contents.written, 0)
