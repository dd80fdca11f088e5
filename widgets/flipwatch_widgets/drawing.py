"""What the widgets draw with: tones, bars and text that fits."""

from collections.abc import Iterable, Sequence
from typing import Literal

from rich.cells import cell_len
from textual.content import Content

Tone = Literal["plain", "quiet", "info", "good", "accent", "warning", "alarm"]

QUIET = "$foreground 62%"
FAINT = "$foreground 25%"
STYLES: dict[Tone, str] = {
    "plain": "$foreground",
    "quiet": QUIET,
    "info": "$primary",
    "good": "$success",
    "accent": "$accent",
    "warning": "$warning",
    "alarm": "$error",
}
NEWLINE = Content("\n")
DOT = Content.styled(" · ", QUIET)

_EIGHTHS = " ▏▎▍▌▋▊▉"


def toned(text: str, tone: Tone, *, bold: bool = False) -> Content:
    return Content.styled(text, f"bold {STYLES[tone]}" if bold else STYLES[tone])


def fit(content: Content, width: int) -> Content:
    """Exactly `width` cells."""
    return content.truncate(max(0, width), ellipsis=True, pad=True)


def keep_end(text: str, width: int) -> str:
    """Shorten a path from the left, where it says least."""
    if cell_len(text) <= width:
        return text
    text = text[-width:]
    while text and cell_len(text) >= width:
        text = text[1:]
    return "…" + text


def flow(parts: Iterable[Content], width: int, gap: Content = DOT) -> list[Content]:
    """Fill lines with whole parts."""
    lines: list[Content] = []
    for part in parts:
        if lines and lines[-1].cell_length + gap.cell_length + part.cell_length <= width:
            lines[-1] += gap + part
        else:
            lines.append(part)
    return lines


def bar(share: float, width: int, tone: Tone) -> Content:
    """A bar that is full at a share of 1."""
    whole, part = divmod(int(min(max(share, 0), 1) * width * 8), 8)
    filled = "█" * whole + _EIGHTHS[part].strip()
    return Content.assemble((filled, f"{STYLES[tone]} on $panel"), (" " * (width - len(filled)), "on $panel"))


def line_counts(added: int, removed: int) -> Content:
    return Content.assemble(toned(f"+{added:,}", "good"), " ", toned(f"−{removed:,}", "alarm"))


def letters(designs: Sequence[str]) -> Content:
    """Design letters, each always in the same colour."""
    tones: tuple[Tone, ...] = ("warning", "info", "accent", "good")
    return Content(" ").join(toned(d, tones[ord(d[0]) % len(tones)], bold=True) for d in designs)
