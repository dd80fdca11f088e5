"""Tell which program a command line runs."""

import re
from collections.abc import Container, Sequence

_VERSION_OR_SUFFIX = re.compile(r"(?<=.)@[\w.-]*$|\.(?:exe|[cm]?js)$")
_WRAPPER = re.compile(
    r"env|nice|nohup|time|timeout|stdbuf|caffeinate|exec|run|tool|dlx|npx|npm|pnpm|bunx?|uvx?|pipx|node"
    r"|python[\d.]*|-.*|\w+=.*|[\d.]+[smhd]?"
)


def program_name(word: str) -> str:
    """`codex` for `/usr/bin/codex`, `codex.js` or `@openai/codex@latest`."""
    return _VERSION_OR_SUFFIX.sub("", word.rpartition("/")[2])


def program_index(argv: Sequence[str], names: Container[str]) -> int | None:
    """Where the command runs one of these programs, looking past wrappers such as `env`, `npx` and `node`."""
    for index, word in enumerate(argv):
        if (name := program_name(word)) in names:
            return index
        if not (_WRAPPER.fullmatch(name) or _WRAPPER.fullmatch(word)):
            break
    return None
