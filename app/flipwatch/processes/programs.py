"""Tell which program a command line runs."""

import re
from collections.abc import Container, Sequence

_VERSION_OR_SUFFIX = re.compile(r"(?<=.)@[\w.-]*$|\.(?:exe|[cm]?js)$")
_WRAPPER = re.compile(
    r"g?(?:env|nice|nohup|time|timeout|stdbuf)|setsid|ionice|caffeinate|exec|run|tool|dlx|npx|npm|pnpm|bunx?"
    r"|uvx?|pipx|node|[Pp]ython[\d.]*|-.*|\w+=.*|[\d.]+[smhd]?"
)
_TAKES_A_VALUE = {"timeout": ("-s", "--signal"), "env": ("-u", "--unset", "-C", "--chdir")}
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


def program_name(word: str) -> str:
    """`codex` for `/usr/bin/codex`, `codex.js` or `@openai/codex@latest`."""
    return _VERSION_OR_SUFFIX.sub("", word.rpartition("/")[2])


def program_index(argv: Sequence[str], names: Container[str]) -> int | None:
    """Where the command runs one of these programs, looking past wrappers such as `env`, `npx` and `node`."""
    with_value: tuple[str, ...] = ()
    for index, word in enumerate(argv):
        if index and argv[index - 1] in with_value:
            continue
        # A process can give itself a title of several words, such as `claude bg-spare`.
        if (name := program_name(word)) in names or (not index and name.partition(" ")[0] in names):
            return index
        if not (_WRAPPER.fullmatch(name) or _WRAPPER.fullmatch(word)):
            break
        with_value = with_value if word.startswith("-") else _TAKES_A_VALUE.get(name.removeprefix("g"), ())
    return None
