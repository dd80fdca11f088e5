"""Give a task to a shell's script without the shell ever parsing it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from flipwatch.model.errors import UserError

PLACEHOLDER = "{task}"
TASK_VARIABLE = "FLIPWATCH_TASK"
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\$`])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[~#\n]|^\s*\w+=")
_TOKEN = re.compile(rf"{re.escape(PLACEHOLDER)}|\$\(|.", re.DOTALL)
_CLOSERS = {"'": "'", '"': '"', "`": "`", "$(": ")", "(": ")"}


def split_shell_string(text: str) -> Sequence[str]:
    """A plain command is split here, so that its agent is recognised; anything more is left to a shell."""
    if _SHELL_SYNTAX.search(_QUOTED.sub("x", text)):
        return "/bin/sh", "-c", text
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UserError(f"cannot read --agent-cmd: {str(error).lower()}") from error


def script_index(argv: Sequence[str]) -> int | None:
    """Which argument is the script of a `sh -c`."""
    shell = next((index for index, word in enumerate(argv) if Path(word).name in _SHELLS), len(argv))
    takes_script, index = False, shell + 1
    while index < len(argv) and argv[index][:1] in ("-", "+") and PLACEHOLDER not in argv[index]:
        letters = "" if argv[index].startswith("--") else argv[index]
        takes_script |= "c" in letters
        index += 1 + letters.endswith(("o", "O"))  # as in `-eo pipefail`
    return index if takes_script and index < len(argv) else None


def refer_to_task(script: str) -> str:
    """Replace each placeholder with a reference to the task's variable, quoted to suit where it stands."""
    variable = f"${{{TASK_VARIABLE}}}"
    references = {"'": f"'\"{variable}\"'", '"': variable}
    pieces, closers, escaped = [], [""], False
    for token in _TOKEN.findall(script):
        closer = closers[-1]
        pieces.append(references.get(closer, f'"{variable}"') if token == PLACEHOLDER else token)
        if escaped or (token == "\\" and closer != "'"):
            escaped = not escaped
        elif token == closer:
            closers.pop()
        elif token in _CLOSERS and closer != "'" and (closer != '"' or token in ("$(", "`")):
            closers.append(_CLOSERS[token])
    return "".join(pieces)
