"""Keep text from users, agents and logs inert and bounded."""

import re

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def plain(text: str) -> str:
    """Remove whatever a terminal would obey. Call it wherever foreign text is shown."""
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text)).expandtabs(4)


def one_line(text: str, width: int = 200) -> str:
    """Plain text on a single line of at most `width` characters."""
    line = " ".join(plain(text[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def abridge(text: str, limit: int) -> str:
    """Keep about `limit` characters from both ends, and mark the gap."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def encodable(text: str) -> str:
    """Spell out lone surrogates, which stand for bytes that are not UTF-8 and which JSON cannot hold."""
    return text.encode(errors="backslashreplace").decode()
